// Teaches the editor to colour and complete ArenaScript and Pine.
const NUMBER = /\b\d[\d_]*(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+/;
const STRING = /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?/;
const KEYWORDS = {
  arena: "strategy|and|or|not|crosses|above|below",
  pine: "if|else|for|to|by|in|while|switch|break|continue|var|varip|and|or|not|type|method|enum|import|export|const|simple|series|int|float|bool|string",
};
const COMMENT = { arena: "#", pine: "//" };

const PINE = /^[^\S\n]*(\/\/[^\S\n]*@version[^\S\n]*=|(strategy|indicator|study|library)[^\S\n]*\()/m, ARENA = /^[^\S\n]*strategy[^\S\n]+["']/m;

/** The same test as the Lab's own `is_pine`. */
export const languageOf = (text) => (PINE.test(text) && !ARENA.test(text) ? "pine" : "arena");

function rulesOf(language, words) {
  const values = new Set(words.filter((word) => word.kind === "value").map((word) => word.name));
  const own = {
    arena: [{ token: "entity.name.tag", regex: /^[a-z_]+(?=\s*:)/ }, { token: "variable.parameter", regex: /^\s+\w+(?=\s*:)/ }],
    pine: [{ token: "constant.numeric", regex: /#[0-9a-fA-F]{6,8}\b/ }, { token: "constant.language", regex: /\b(?:true|false|na)\b(?!\s*\()/ }],
  };
  return [
    { token: "comment", regex: `${COMMENT[language]}.*$` },
    { token: "string", regex: STRING },
    ...own[language],
    { token: "keyword", regex: `\\b(?:${KEYWORDS[language]})\\b` },
    { token: "support.function", regex: /[A-Za-z_][\w.]*(?=\s*\()/ },
    { token: (name) => (values.has(name) ? "constant.language" : "identifier"), regex: /[A-Za-z_][\w.]*/ },
    { token: "constant.numeric", regex: NUMBER },
  ];
}

export function modeOf(language, words) {
  const { Mode } = ace.require("ace/mode/text"), { TextHighlightRules } = ace.require("ace/mode/text_highlight_rules");
  class Rules extends TextHighlightRules {
    $rules = { start: rulesOf(language, words) };
  }
  return Object.assign(new Mode(), {
    $id: `arenalab/${language}`,
    HighlightRules: Rules,
    lineCommentStart: COMMENT[language],
    getNextLineIndent: (state, line, tab) => line.match(/^\s*/)[0] + (/(:|=>)\s*$|^\s*(if|else|for|while)\b/.test(line) ? tab : ""),
  });
}

/** Completes the language's words. `wordsNow` gives those of the language that is being edited. */
export const completer = (wordsNow) => ({
  identifierRegexps: [/[\w.]/],
  getCompletions(editor, session, position, prefix, done) {
    const startsLine = session.getLine(position.row).slice(0, position.column).trim() === prefix;
    const fits = (word) => (["section", "field"].includes(word.kind) ? startsLine : true);
    const inserted = ({ kind, name, usage }) =>
      (kind === "function" && usage !== name ? { snippet: `${name}($0)` } : { value: { section: `${name}:`, field: `${name}: ` }[kind] ?? name });
    done(null, wordsNow().filter(fits).map((word) => ({
      caption: word.name, meta: word.kind, score: 1000, docText: [word.usage, word.about].filter(Boolean).join("\n"), ...inserted(word),
    })));
  },
});
