-- Repairs and renames inside the strings of app.py. A failed assertion leaves the editor to exit with 1.
local buffer = vim.api.nvim_get_current_buf()
local client = vim.lsp.start_client({ name = "clinic", cmd = { os.getenv("CLINIC"), "lsp" } })
vim.lsp.buf_attach_client(buffer, client)

assert(vim.wait(60000, function() return #vim.diagnostic.get(buffer) == 1 end), "no finding")
local finding = vim.diagnostic.get(buffer)[1]
local line = vim.api.nvim_buf_get_lines(buffer, finding.lnum, finding.lnum + 1, true)[1]
assert(line:sub(finding.col + 1, finding.end_col) == "sqrtf", "the finding is misplaced")

local function ask(method, column, extra)
    local position = { line = finding.lnum, character = column }
    local params = vim.tbl_extend("error", extra, {
        textDocument = { uri = vim.uri_from_bufnr(buffer) },
        position = position,
        range = { start = position, ["end"] = position },
    })
    return vim.lsp.buf_request_sync(buffer, "textDocument/" .. method, params, 60000)[client].result
end

vim.lsp.util.apply_workspace_edit(ask("codeAction", finding.col, {})[1].edit, "utf-16")
assert(vim.wait(60000, function() return #vim.diagnostic.get(buffer) == 0 end), "no repair")
vim.lsp.util.apply_workspace_edit(ask("rename", line:find("all") - 1, { newName = "roots" }), "utf-16")
vim.cmd("wq")
