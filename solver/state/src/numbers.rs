//! Exact arithmetic on values that are numbers: in machine words while they fit, and as [`Decimal`] beyond.

use std::cmp::Ordering;

use embee_spec::Decimal;

use crate::{StateValue, Universe};

/// `digits * 10^by`, if that fits.
#[inline]
fn shifted(digits: i128, by: u32) -> Option<i128> {
    const POWERS: [i64; 19] = {
        let (mut powers, mut at) = ([1; 19], 1);
        while at < 19 {
            powers[at] = powers[at - 1] * 10;
            at += 1;
        }
        powers
    };
    match (i64::try_from(digits), POWERS.get(by as usize)) {
        (Ok(digits), Some(&power)) => Some(i128::from(digits) * i128::from(power)),
        _ => digits.checked_mul(10_i128.checked_pow(by)?),
    }
}

/// The digits of two numbers at the same number of places, and that number.
#[inline]
fn aligned(a: StateValue, b: StateValue) -> Option<(i128, i128, u32)> {
    let ((a, a_places), (b, b_places)) = (a.as_digits()?, b.as_digits()?);
    let places = a_places.max(b_places);
    Some((shifted(a.into(), places - a_places)?, shifted(b.into(), places - b_places)?, places))
}

impl Universe {
    /// The number `digits / 10^places`.
    #[inline]
    pub fn scaled(&self, digits: i64, places: u32) -> StateValue {
        self.scaled_wide(digits.into(), places)
    }

    #[inline]
    pub(crate) fn scaled_wide(&self, digits: i128, places: u32) -> StateValue {
        let inline = i64::try_from(digits).ok().and_then(|digits| StateValue::from_digits(digits, places));
        inline.unwrap_or_else(|| self.decimal(&Decimal::scaled(digits, places.into())))
    }

    /// As [`Decimal::parse`], but text such as `-19.99` needs no allocation.
    pub fn parse_decimal(&self, text: &str) -> Option<StateValue> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let append = |digits: i64, byte: u8| {
            digits.checked_mul(10)?.checked_add(byte.is_ascii_digit().then(|| byte - b'0')?.into())
        };
        match whole.bytes().chain(fraction.bytes()).try_fold(0, append) {
            Some(digits) if !whole.is_empty() && fraction.len() < 100 => {
                Some(self.scaled(if text.starts_with('-') { -digits } else { digits }, fraction.len() as u32))
            }
            _ => Some(self.decimal(&Decimal::parse(text)?)),
        }
    }

    /// Anything but a number gives 0.
    pub(crate) fn exact(&self, number: StateValue) -> Decimal {
        self.as_decimal(number).unwrap_or_default()
    }

    /// The sum of two numbers.
    #[inline]
    pub fn add(&self, a: StateValue, b: StateValue) -> StateValue {
        match aligned(a, b).and_then(|(a, b, places)| Some((a.checked_add(b)?, places))) {
            Some((digits, places)) => self.scaled_wide(digits, places),
            None => self.decimal(&(&self.exact(a) + &self.exact(b))),
        }
    }

    pub(crate) fn subtract(&self, a: StateValue, b: StateValue) -> StateValue {
        match aligned(a, b).and_then(|(a, b, places)| Some((a.checked_sub(b)?, places))) {
            Some((digits, places)) => self.scaled_wide(digits, places),
            None => self.decimal(&(&self.exact(a) - &self.exact(b))),
        }
    }

    /// `None` if the product would be too long. Repeated squaring would soon exhaust the memory.
    pub(crate) fn multiply(&self, a: StateValue, b: StateValue) -> Option<StateValue> {
        const MAX_DIGITS: u64 = 100_000;
        if let Some(((a, a_places), (b, b_places))) = a.as_digits().zip(b.as_digits()) {
            return Some(self.scaled_wide(i128::from(a) * i128::from(b), a_places + b_places));
        }
        let (a, b) = (self.exact(a), self.exact(b));
        (a.size() + b.size() <= MAX_DIGITS).then(|| self.decimal(&(&a * &b)))
    }

    /// As [`Decimal::quotient`].
    pub(crate) fn quotient(&self, a: StateValue, b: StateValue, places: i64) -> Option<StateValue> {
        let in_words = || {
            let ((dividend, divisor, _), places) = (aligned(a, b)?, u32::try_from(places).ok()?);
            let dividend = shifted(dividend, places)?;
            let (truncated, twice_rest) =
                (dividend.checked_div(divisor)?, (dividend % divisor).unsigned_abs() * 2);
            let rounds_away = match twice_rest.cmp(&divisor.unsigned_abs()) {
                Ordering::Equal => truncated & 1 == 1,
                order => order.is_gt(),
            };
            let away = if rounds_away { dividend.signum() * divisor.signum() } else { 0 };
            Some(self.scaled_wide(truncated + away, places))
        };
        in_words().or_else(|| Some(self.decimal(&self.exact(a).quotient(&self.exact(b), places)?)))
    }

    /// The greatest integer that is not above the number.
    pub fn floor(&self, number: StateValue) -> StateValue {
        if number.is_integer() { number } else { self.integer(&self.exact(number).floor()) }
    }

    #[inline]
    pub(crate) fn compare_numbers(&self, a: StateValue, b: StateValue) -> Ordering {
        aligned(a, b).map_or_else(|| self.exact(a).cmp(&self.exact(b)), |(a, b, _)| a.cmp(&b))
    }

    /// A number of seconds in nanoseconds, if that is whole and fits.
    pub(crate) fn nanoseconds(&self, seconds: StateValue) -> Option<i128> {
        let (digits, places) = match seconds.as_digits() {
            Some((digits, places)) => (digits.into(), places.into()),
            None => (self.exact(seconds).digits()?, self.exact(seconds).places()),
        };
        shifted(digits, u32::try_from(9 - places).ok()?)
    }
}
