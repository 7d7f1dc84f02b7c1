-- Edits k.cl in Neovim, through its own client. A failed assertion leaves the editor to exit with 1.
local buffer = vim.api.nvim_get_current_buf()
local client = vim.lsp.start_client({ name = "clinic", cmd = { os.getenv("CLINIC"), "lsp" } })
vim.lsp.buf_attach_client(buffer, client)

local function await_findings(count)
    assert(vim.wait(60000, function() return #vim.diagnostic.get(buffer) == count end), "no findings")
    return vim.diagnostic.get(buffer)
end

-- Asks about the first place in a line that has `word`.
local function ask(method, line, word, extra)
    local text = vim.api.nvim_buf_get_lines(buffer, line - 1, line, true)[1]
    vim.api.nvim_win_set_cursor(0, { line, text:find(word, 1, true) - 1 })
    local params = vim.lsp.util.make_position_params(0, "utf-16")
    params.range = { start = params.position, ["end"] = params.position }
    params.context = extra
    return vim.lsp.buf_request_sync(buffer, "textDocument/" .. method, params, 60000)[client].result
end

local finding = await_findings(1)[1]
local line = vim.api.nvim_buf_get_lines(buffer, finding.lnum, finding.lnum + 1, true)[1]
assert(line:sub(finding.col + 1, finding.end_col) == "sqrtf", "the finding is misplaced")

vim.lsp.util.apply_workspace_edit(ask("codeAction", 4, "sqrtf", { diagnostics = {} })[1].edit, "utf-16")
await_findings(0)
vim.cmd("write")

assert(ask("hover", 4, "sqrt").contents.value:find("float sqrt(float)", 1, true), "no built-in form")
assert(ask("hover", 4, "GAIN").contents.value:find("expands to\n2", 1, true), "no expansion")
assert(vim.uri_to_fname(ask("definition", 4, "mass").uri):find("my project/body.h", 1, true), "no definition")
assert(#ask("references", 4, "all", { includeDeclaration = false }) == 2, "no references")
assert(ask("signatureHelp", 4, "GAIN").signatures[1].label:find("sqrt"), "no signature")
assert(ask("documentSymbol", 2, "k")[1].name == "k", "no outline")

vim.api.nvim_buf_set_lines(buffer, 4, 4, true, { "    all[1].;" })
await_findings(1)
assert(ask("completion", 5, ";").items[1].label == "mass", "no completion")
vim.cmd("quit!")
