//! Byte offsets as the protocol's positions, whose columns count UTF-16 code units.

use lsp_types::{Position, Range};

pub struct LineIndex<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> LineIndex<'a> {
    /// A line ends with `\n`, `\r\n` or `\r`.
    pub fn new(text: &'a str) -> Self {
        let ends = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        Self { text, starts: [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect() }
    }

    /// Without its line end. It is empty beyond the last line.
    pub fn line(&self, line: u32) -> &'a str {
        let rest = self.starts.get(line as usize).map_or("", |&start| &self.text[start..]);
        rest.split(['\n', '\r']).next().unwrap_or_default()
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let before =
            self.line(line as u32).char_indices().take_while(|&(at, _)| self.starts[line] + at < offset);
        Position::new(line as u32, before.map(|(_, c)| c.len_utf16() as u32).sum())
    }

    pub fn range(&self, start: u32, end: u32) -> Range {
        Range::new(self.position(start as usize), self.position(end as usize))
    }

    /// A position beyond the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(start) = self.starts.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        let before = self.line(position.line).chars().take_while(|c| {
            units += c.len_utf16();
            units <= position.character as usize
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The letters, digits and underscores around an offset.
pub fn word_at(text: &str, offset: usize) -> std::ops::Range<usize> {
    text[..offset].trim_end_matches(is_word).len()
        ..text.len() - text[offset..].trim_start_matches(is_word).len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf16_units_and_every_line_end() {
        let lines = LineIndex::new("a\r\n\u{1F600}é=\rb\n");
        for (offset, line, column) in [(1, 0, 1), (3, 1, 0), (7, 1, 2), (9, 1, 3), (11, 2, 0), (13, 3, 0)] {
            assert_eq!(lines.position(offset), Position::new(line, column));
            assert_eq!(lines.offset(Position::new(line, column)), offset);
        }
        let beyond = [(0, 9), (1, 1), (9, 0)].map(|(line, column)| lines.offset(Position::new(line, column)));
        assert_eq!(beyond, [1, 3, 13]);
    }
}
