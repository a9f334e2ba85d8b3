-- Edits the starter example in Neovim, set up as docs/editors.md says.

local PATIENCE = 120000

local function await(what, test)
  assert(vim.wait(PATIENCE, test, 10), "waited in vain for " .. what)
end

local function go_to(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern) > 0, "no " .. pattern)
end

local function colour(pattern)
  go_to(pattern)
  return vim.fn.synIDattr(vim.fn.synID(vim.fn.line("."), vim.fn.col("."), true), "name")
end

local function ask(method)
  local params = vim.lsp.util.make_position_params(0, "utf-16")
  local _, response = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, PATIENCE))
  return assert(response.result, vim.inspect(response))
end

local function has(text, part)
  assert(text:find(part, 1, true), ("no `%s` in: %s"):format(part, text))
end

local function edit()
  require("jubic").setup({ cmd = { vim.env.JUBIC, "lsp" } })
  vim.cmd("syntax on | edit *.jubi")
  local buffer = vim.api.nvim_get_current_buf()
  has(colour("#jubi"), "jubiKernel")
  has(colour("@Param"), "jubiAnnotation")
  has(colour("16000"), "jubiNumber")
  has(colour("peak"), "jubiString")
  has(colour("two ends"), "jubiComment")
  assert(colour([[System.\zsout]]) == "")

  go_to("int warm")
  local line = vim.fn.line(".")
  vim.fn.setline(line, '        String s = "😀é"; int warm = midle;')
  await("an error", function() return #vim.diagnostic.get(buffer) > 0 end)
  local fault = vim.diagnostic.get(buffer)[1]
  has(fault.message, "did you mean `middle`?")
  assert(vim.fn.getline(line):sub(fault.col + 1, fault.end_col) == "midle", vim.inspect(fault))
  vim.api.nvim_buf_set_text(buffer, line - 1, fault.col, line - 1, fault.end_col, { "middle" })
  await("no error", function() return #vim.diagnostic.get(buffer) == 0 end)

  go_to([[spread(heat]])
  has(ask("hover").contents.value, "static void spread(short[] heat, short[] next)")
  has(ask("hover").contents.value, "keeps half of its heat")
  go_to("#jubi")
  has(ask("hover").contents.value, "cycles** on the chip")

  vim.fn.append(line, "        if (s.starts ")
  go_to([[s.starts\zs ]])
  local labels = vim.tbl_map(function(item) return item.label end, ask("completion"))
  assert(vim.tbl_contains(labels, "startsWith"), vim.inspect(labels))

  go_to("println")
  vim.o.hidden = true
  vim.lsp.buf.definition()
  await("the library", function() return vim.api.nvim_get_current_buf() ~= buffer end)
  has(vim.api.nvim_buf_get_name(0), "java/io/PrintStream.jubi")
  has(vim.fn.getline("."), "println(String")
end

local ok, problem = pcall(edit)
io.stdout:write(ok and "passed" or problem)
vim.cmd("qall!")
