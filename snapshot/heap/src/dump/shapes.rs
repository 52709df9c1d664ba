//! The fast path: objects that are spelled like an earlier one.
//!
//! A shape is the text of a valid object with holes where its id and values were. Text that matches
//! it byte for byte, with a valid id or value in each hole, is valid too and has the same type and
//! fields. Shapes share their beginnings in a trie, so an object is read once, from left to right.

use std::ops::Range;

use super::values::ValueReader;
use crate::error::Scanned;
use crate::json::Scanner;
use crate::{TypeIndex, Word};

/// These bound the time lost on an object that has no shape, and the memory of the trie.
const MAX_ALTERNATIVES: usize = 64;
const MAX_PIECES: usize = 1 << 16;

/// The first piece follows no other, so its index is free to mean none.
const NONE: u32 = 0;

/// Where the value in a hole goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    Id,
    Field(usize),
    Contents,
    OtherKeys,
}

pub(super) struct ObjectShape {
    pub ty: TypeIndex,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Then {
    Id,
    Value,
    End { shape: u32 },
}

/// Eight bytes of text, of which only the masked ones count.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Chunk {
    bytes: u64,
    mask: u64,
}

/// The text between two holes.
struct ShapePiece {
    chunks: Range<usize>,
    len: usize,
    then: Then,
    /// The first piece to try after the hole.
    next: u32,
    /// The piece to try if this one does not match.
    otherwise: u32,
}

#[derive(Default)]
pub(super) struct ShapeTrie {
    chunks: Vec<Chunk>,
    pieces: Vec<ShapePiece>,
    shapes: Vec<ObjectShape>,
}

impl ShapeTrie {
    /// Reads an object of a known shape, with a word in `words` for each of its slots.
    #[inline]
    pub fn read(
        &self,
        scanner: &mut Scanner<'_>,
        values: &mut ValueReader,
        words: &mut Vec<Word>,
    ) -> Scanned<Option<&ObjectShape>> {
        words.clear();
        let Some(mut piece) = self.pieces.first() else { return Ok(None) };
        loop {
            while !self.matches(piece, scanner.rest()) {
                if piece.otherwise == NONE {
                    return Ok(None);
                }
                piece = &self.pieces[piece.otherwise as usize];
            }
            scanner.at += piece.len;
            words.push(match piece.then {
                Then::Id => values.id(scanner)?,
                Then::Value => values.read(scanner)?,
                Then::End { shape } => return Ok(Some(&self.shapes[shape as usize])),
            });
            piece = &self.pieces[piece.next as usize];
        }
    }

    #[inline(always)]
    fn matches(&self, piece: &ShapePiece, text: &[u8]) -> bool {
        let wanted = &self.chunks[piece.chunks.clone()];
        let Some(found) = text.as_chunks().0.get(..wanted.len()) else { return false };
        // By index: a zip is not always inlined, and this is the reader's innermost loop.
        (0..wanted.len()).all(|at| u64::from_le_bytes(found[at]) & wanted[at].mask == wanted[at].bytes)
    }

    /// `holes` are the ascending places in `text` of the shape's slots.
    pub fn learn(&mut self, text: &[u8], holes: &[Range<usize>], shape: &ObjectShape) {
        debug_assert!(holes.len() == shape.slots.len() && holes.is_sorted_by(|a, b| a.end <= b.start));
        if self.pieces.len() + holes.len() >= MAX_PIECES {
            return;
        }
        let starts = [0].into_iter().chain(holes.iter().map(|hole| hole.end));
        let ends = holes.iter().map(|hole| hole.start).chain([text.len()]);
        let mut texts = starts.zip(ends).map(|(start, end)| &text[start..end]).peekable();
        let thens = shape.slots.iter().map(|&slot| if slot == Slot::Id { Then::Id } else { Then::Value });
        let mut known = 0;
        if !self.pieces.is_empty() {
            let (mut piece, mut alternatives) = (0, 1);
            loop {
                let Some(text) = texts.peek().filter(|_| alternatives < MAX_ALTERNATIVES) else { return };
                let ShapePiece { ref chunks, next, otherwise, .. } = self.pieces[piece];
                if self.chunks[chunks.clone()].iter().copied().eq(chunks_of(text)) {
                    (piece, alternatives, known) = (next as usize, 1, known + 1);
                    texts.next();
                } else if otherwise != NONE {
                    (piece, alternatives) = (otherwise as usize, alternatives + 1);
                } else {
                    break self.pieces[piece].otherwise = self.pieces.len() as u32;
                }
            }
        }
        for (text, then) in
            texts.zip(thens.chain([Then::End { shape: self.shapes.len() as u32 }]).skip(known))
        {
            let first = self.chunks.len();
            self.chunks.extend(chunks_of(text));
            let (chunks, next) = (first..self.chunks.len(), self.pieces.len() as u32 + 1);
            self.pieces.push(ShapePiece { chunks, len: text.len(), then, next, otherwise: NONE });
        }
        self.shapes.push(ObjectShape { ty: shape.ty, slots: shape.slots.clone() });
    }
}

fn chunks_of(text: &[u8]) -> impl Iterator<Item = Chunk> {
    text.chunks(8).map(|text| Chunk {
        bytes: text.iter().rev().fold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
        mask: u64::MAX >> (64 - 8 * text.len()),
    })
}
