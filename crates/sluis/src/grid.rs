//! Text in columns, for a person at a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

const MAX_CELL_CHARACTERS: usize = 60;

/// A log may hold what a terminal would obey.
pub(crate) fn harmless(text: &str) -> String {
    text.chars()
        .map(|next| if next.is_control() { next.escape_default().to_string() } else { next.to_string() })
        .collect()
}

/// Writes the rows with their cells lined up. A long cell is cut.
pub(crate) fn write(out: &mut impl Write, rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    let shown = |cell: &String| match cell.char_indices().nth(MAX_CELL_CHARACTERS) {
        Some((end, _)) => harmless(&cell[..end]) + "…",
        None => harmless(cell),
    };
    let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.iter().map(shown).collect()).collect();
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in &rows {
        let line: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell}{:1$}", "", width - cell.width() + 2)).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
