// Starts `jubic lsp` when the first Jubi file is opened.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("jubi");
  const server = { command: settings.get("path"), args: ["lsp", ...settings.get("options")] };
  const ofLanguage = (language) => ["file", "untitled"].map((scheme) => ({ language, scheme }));
  client = new LanguageClient("jubi", "Jubi", server, {
    documentSelector: ["jubi", "ubi", "ubiasm"].flatMap(ofLanguage),
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{jubi,java}") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
