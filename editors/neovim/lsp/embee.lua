-- How Neovim starts the server. Of TOML files, the server reads only mappings and embee.toml.
return {
  cmd = { 'embee', 'lsp' },
  filetypes = { 'alloy', 'toml' },
  root_markers = { 'embee.toml', '.git' },
}
