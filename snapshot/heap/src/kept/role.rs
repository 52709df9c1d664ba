//! What a line is to the bases.

use super::ChangeError;

const START: &[u8] = br#"{"embee":1,"#;
const MOST_BASES: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DumpRole {
    /// A whole dump that no change will refer to.
    Alone,
    /// A whole dump that becomes the base of this number.
    Base(u32),
    Change(u32),
}

impl DumpRole {
    /// Takes the mark of a base or a change off a line, which then starts as any dump does.
    pub fn strip(line: &mut Vec<u8>) -> Result<Self, ChangeError> {
        let (role, end) = Self::of(line)?;
        if role != Self::Alone {
            line.splice(..end, START.iter().copied());
        }
        Ok(role)
    }

    /// The line's role, and the length of the start that says so. That is 0 if it has no mark.
    pub fn of(line: &[u8]) -> Result<(Self, usize), ChangeError> {
        let marked = |mark: &[u8]| {
            let rest = line.strip_prefix(mark)?;
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let number = str::from_utf8(&rest[..digits]).ok()?.parse().ok()?;
            (number < MOST_BASES && rest.get(digits) == Some(&b','))
                .then_some((number, mark.len() + digits + 1))
        };
        match (marked(br#"{"change":"#), marked(br#"{"embee":1,"base":"#)) {
            (Some((number, end)), _) => Ok((Self::Change(number), end)),
            (_, Some((number, end))) => Ok((Self::Base(number), end)),
            _ if line.starts_with(br#"{"change":"#) => Err(ChangeError::BadNumber),
            _ => Ok((Self::Alone, 0)),
        }
    }
}
