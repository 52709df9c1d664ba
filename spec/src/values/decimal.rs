//! Exact decimal numbers of any size.

use std::fmt;
use std::ops::{Add, Mul, Sub};

use bigdecimal::num_bigint::BigInt as Digits;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};
use num_bigint::BigInt;

/// A decimal number, equal by value: `1.50` is `1.5`, and `2.0` is the integer 2.
///
/// Its digits never end in a zero, so equal numbers are stored alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal(BigDecimal);

impl Decimal {
    /// The furthest from the point that text, or a rounding, may put the last digit. Without a limit,
    /// `1e999999999` would fill the memory.
    pub const MAX_PLACES: i64 = 10_000;

    fn new(number: &BigDecimal) -> Self {
        Self(number.normalized())
    }

    /// The number `digits / 10^places`.
    pub fn scaled(digits: i128, places: i64) -> Self {
        Self::new(&BigDecimal::new(digits.into(), places))
    }

    /// Reads text such as `19.99`, `-5` or `1.5e-3`. NaN and the infinities are not decimals.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let places = (fraction.len() as i64).checked_sub(exponent.parse().ok()?)?;
        if !(-Self::MAX_PLACES..=Self::MAX_PLACES).contains(&places) {
            return None;
        }
        let digits: Digits = digits.parse().ok()?;
        Some(Self::new(&BigDecimal::new(if mantissa.starts_with('-') { -digits } else { digits }, places)))
    }

    /// How many digits follow the point. It is 0 or less for a whole number.
    pub fn places(&self) -> i64 {
        self.0.fractional_digit_count()
    }

    /// The number times `10^places()`, if that fits.
    pub fn digits(&self) -> Option<i128> {
        self.0.as_bigint_and_scale().0.to_i128()
    }

    /// About how many digits it takes to write, which bounds the cost of arithmetic.
    pub fn size(&self) -> u64 {
        self.0.as_bigint_and_scale().0.bits() / 3 + self.places().unsigned_abs()
    }

    pub fn as_integer(&self) -> Option<BigInt> {
        (self.places() <= 0).then(|| self.floor())
    }

    /// The greatest integer that is not above it.
    pub fn floor(&self) -> BigInt {
        let (digits, _) = self.0.with_scale_round(0, RoundingMode::Floor).into_bigint_and_scale();
        // `bigdecimal` is built on another version of `num-bigint`.
        BigInt::from_signed_bytes_le(&digits.to_signed_bytes_le())
    }

    #[must_use]
    pub fn abs(&self) -> Self {
        Self(self.0.abs())
    }

    /// `self / divisor` to so many places, with a half going to the even neighbour. `None` for a divisor of 0.
    ///
    /// `bigdecimal` divides only to a fixed precision, and rounding that result could round twice.
    pub fn quotient(&self, divisor: &Self, places: i64) -> Option<Self> {
        if divisor.0.is_zero() {
            return None;
        }
        // Two integers whose quotient is the result times 10^places.
        let scale = self.places().max(divisor.places() + places);
        let (dividend, _) = self.0.with_scale(scale).into_bigint_and_scale();
        let (divisor, _) = divisor.0.with_scale(scale - places).into_bigint_and_scale();
        let (truncated, twice_rest) = (&dividend / &divisor, (&dividend % &divisor).abs() * 2_u8);
        let rounds_away = twice_rest > divisor.abs() || twice_rest == divisor.abs() && truncated.bit(0);
        let away = if rounds_away { dividend.signum() * divisor.signum() } else { Digits::ZERO };
        Some(Self::new(&BigDecimal::new(truncated + away, places)))
    }
}

impl From<i64> for Decimal {
    fn from(number: i64) -> Self {
        Self::scaled(number.into(), 0)
    }
}

impl From<&BigInt> for Decimal {
    fn from(number: &BigInt) -> Self {
        Self::new(&Digits::from_signed_bytes_le(&number.to_signed_bytes_le()).into())
    }
}

impl Add for &Decimal {
    type Output = Decimal;

    fn add(self, other: Self) -> Decimal {
        Decimal::new(&(&self.0 + &other.0))
    }
}

impl Sub for &Decimal {
    type Output = Decimal;

    fn sub(self, other: Self) -> Decimal {
        Decimal::new(&(&self.0 - &other.0))
    }
}

impl Mul for &Decimal {
    type Output = Decimal;

    fn mul(self, other: Self) -> Decimal {
        Decimal::new(&(&self.0 * &other.0))
    }
}

/// Never with an exponent.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write_plain_string(f)
    }
}
