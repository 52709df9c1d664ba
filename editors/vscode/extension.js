// Starts `embee lsp`. Of TOML files, the server reads only mappings and embee.toml.

const { workspace } = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const command = workspace.getConfiguration('embee').get('path', 'embee');
  client = new LanguageClient(
    'embee',
    'Embee',
    { command, args: ['lsp'] },
    {
      documentSelector: [
        { scheme: 'file', language: 'alloy' },
        { scheme: 'untitled', language: 'alloy' },
        { scheme: 'file', pattern: '**/*.toml' },
      ],
      synchronize: { configurationSection: 'embee' },
    },
  );
  return client.start();
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
