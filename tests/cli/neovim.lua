-- Edits fixtures/list through Neovim's own commands, and looks only at what Neovim then shows.

local function await(what, find)
  local found
  vim.wait(60000, function()
    found = find()
    return found and true or false
  end, 10)
  return found or error('never saw ' .. what .. ': ' .. vim.inspect(vim.diagnostic.get()))
end

local function diagnostic(words)
  return await(words, function()
    return vim.iter(vim.diagnostic.get(0)):find(function(found) return found.message:find(words, 1, true) end)
  end)
end

local function text(buffer) return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, true), '\n') end
local function await_text(words) await(words, function() return text():find(words, 1, true) end) end
local function go_to(pattern) assert(vim.fn.search(pattern, 'cw') > 0, pattern) end

local function steps()
  vim.cmd.edit('list/spec.als')
  assert(vim.bo.filetype == 'alloy' and vim.b.current_syntax == 'alloy')
  local violation = diagnostic('`LinksMirror` is false')
  assert(violation.lnum == 5 and violation.message:find('witness: t = Track#'), violation.message)

  go_to([[t\.next\.\zsprev]])
  vim.lsp.buf.hover()
  local window = await('a hover', function() return vim.b.lsp_floating_preview end)
  assert(text(vim.api.nvim_win_get_buf(window)):find('In the program: the field `prev`', 1, true))
  vim.lsp.buf.definition()
  await('the declaration', function() return vim.fn.line('.') == 2 end)

  -- The emoji is two UTF-16 units and four bytes, so a wrong count would misplace the fix.
  vim.fn.append('$', '/* \u{1F600} */ fact Spelling { some Track.nxet }')
  diagnostic('nxet')
  go_to('nxet')
  vim.lsp.buf.code_action({ apply = true })
  await_text('{ some Track.next }')

  go_to([[sig \zsTrack]])
  vim.lsp.buf.rename('Song')
  await_text('some Song.next')
  assert(not text():find('Track'))
  vim.cmd('silent write')

  vim.cmd.edit('list/spec.toml')
  vim.fn.setline(1, { '[sig]', 'Snog = "Track"' })
  diagnostic('no signature `Snog`')
  go_to('Snog')
  vim.lsp.buf.code_action({ apply = true })
  await_text('Song = "Track"')

  vim.cmd('hide buffer list/spec.als')
  diagnostic('witness: t = Track#')
  vim.fn.append('$', 'fact { all p: Playlist | p.')
  local place = { line = vim.fn.line('$') - 1, character = #vim.fn.getline('$') }
  local client = vim.lsp.get_clients({ name = 'embee' })[1]
  local asked = { textDocument = vim.lsp.util.make_text_document_params(), position = place }
  local offers = client:request_sync('textDocument/completion', asked, 60000, 0).result
  assert(vim.deep_equal(vim.tbl_map(function(item) return item.label end, offers), { 'first', 'last', 'size' }))
end

local passed, failure = xpcall(steps, debug.traceback)
io.stdout:write(passed and 'every step passed\n' or failure .. '\n')
vim.cmd(passed and 'quitall!' or 'cquit!')
