vim.filetype.add({ extension = { als = 'alloy' } })
vim.lsp.enable('embee')
