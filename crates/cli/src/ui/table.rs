//! Columns of text.

use super::text::{BOLD, Text};

const GAP: usize = 2;

/// Rows whose cells line up. Print one with [`show`](super::show).
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<Text>>,
}

impl Table {
    /// A table with a row of headings. [`Table::default`] has none.
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self { rows: vec![headings.into_iter().map(|heading| Text::styled(BOLD, heading)).collect()] }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Text>>) {
        let mut cells: Vec<Text> = cells.into_iter().map(Into::into).collect();
        while cells.last().is_some_and(Text::is_empty) {
            cells.pop();
        }
        self.rows.push(cells);
    }
}

impl From<Table> for Text {
    fn from(table: Table) -> Self {
        let columns = table.rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |column| table.rows.iter().filter_map(|row| row.get(column)).map(Text::width).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns).map(widest).collect();
        Text::lines(table.rows.into_iter().map(|mut row| {
            let last = row.pop().unwrap_or_default();
            let cells = row.into_iter().zip(&widths).map(|(cell, width)| cell.padded(width + GAP));
            cells.fold(Text::default(), Text::then).then(last)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_line_up_without_trailing_space() {
        let mut table = Table::new(["NAME", "COUNT"]);
        table.row(["production", "12"]);
        table.row(["dev", ""]);
        assert_eq!(Text::from(table).render(false), "NAME        COUNT\nproduction  12\ndev");
    }
}
