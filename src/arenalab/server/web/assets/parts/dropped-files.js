// A place to drop files or folders, with buttons to choose them instead.
import { h } from "../lib/dom.js";
import { button } from "../lib/widgets.js";

const isHidden = (name) => name.startsWith(".") || name.startsWith("~$");
const promised = (call) => new Promise(call);

async function filesIn(entry) {
  if (isHidden(entry.name)) return [];
  if (entry.isFile) return [await promised(entry.file.bind(entry))];
  const reader = entry.createReader(), found = [];
  for (let batch; (batch = await promised(reader.readEntries.bind(reader))).length;) {
    for (const child of batch) found.push(...await filesIn(child));
  }
  return found;
}

export function dropZone(about, onFiles) {
  function chooser(label, more) {
    const input = h("input", { type: "file", hidden: true, ariaLabel: label, ...more });
    input.addEventListener("change", () => {
      onFiles([...input.files].filter((file) => !(file.webkitRelativePath || file.name).split("/").some(isHidden)));
      input.value = "";
    });
    return [button(label, () => input.click()), input];
  }
  const zone = h("div.drop", h("b", "Drop files or a folder here"),
    h("div.row", chooser("Choose files", { multiple: true }), chooser("Choose a folder", { webkitdirectory: true })), h("p.soft", about));
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : [item.getAsFile()]));
    onFiles((await Promise.all(found)).flat());
  });
  return zone;
}
