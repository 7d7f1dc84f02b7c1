//! Aligns cells of text in columns.

/// A longer cell shifts the rest of its own row, and does not widen the column.
const WIDEST: usize = 60;

/// Each line is preceded by a newline. The first column is aligned left, and the others right.
pub(super) fn table(lines: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let cells = lines.iter().filter_map(|cells| cells.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0).min(WIDEST)
    };
    let widths: Vec<_> = (0..lines.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |cells: &Vec<String>| {
        let cells = cells.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if column == 0 { format!("{cell:width$}") } else { format!("  {cell:>width$}") }
        });
        format!("\n{}", cells.collect::<String>())
    };
    lines.iter().map(line).collect()
}
