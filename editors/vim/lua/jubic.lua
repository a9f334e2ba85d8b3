-- Gives each Jubi buffer to one `jubic lsp`, in Neovim 0.7 or later.
local M = {}

-- Later versions have `vim.lsp.start`, and set these keys and options themselves.
local function start_in_0_7(config, buffer)
  M.client = M.client and vim.lsp.get_client_by_id(M.client) and M.client or vim.lsp.start_client(config)
  if M.client then
    vim.lsp.buf_attach_client(buffer, M.client)
    vim.bo[buffer].omnifunc = "v:lua.vim.lsp.omnifunc"
    vim.bo[buffer].tagfunc = "v:lua.vim.lsp.tagfunc"
    vim.keymap.set("n", "K", vim.lsp.buf.hover, { buffer = buffer })
  end
end

-- `config` is as for `vim.lsp.start`. Its `cmd` is `{ "jubic", "lsp" }` unless it is given.
function M.setup(config)
  local defaults = { name = "jubic", cmd = { "jubic", "lsp" }, root_dir = vim.fn.getcwd() }
  config = vim.tbl_extend("force", defaults, config or {})
  vim.api.nvim_create_autocmd("FileType", {
    group = vim.api.nvim_create_augroup("jubic", {}),
    pattern = { "jubi", "ubi", "ubiasm" },
    callback = function(event)
      if vim.lsp.start then
        vim.lsp.start(config)
      else
        start_in_0_7(config, event.buf)
      end
    end,
  })
end

return M
