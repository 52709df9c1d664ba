//! Integers as vectors of literals. Every operation is exact: the result is as wide as it needs to be.

use embee_spec::Comparison;
use num_bigint::{BigInt, Sign};
use smallvec::SmallVec;

use super::{Circuit, Lit};

/// Two's complement, least significant bit first. The last bit is the sign, and never repeats the one before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bits(SmallVec<[Lit; 6]>);

impl FromIterator<Lit> for Bits {
    fn from_iter<T: IntoIterator<Item = Lit>>(bits: T) -> Self {
        let mut bits: SmallVec<[Lit; 6]> = bits.into_iter().collect();
        while matches!(bits[..], [.., before, sign] if before == sign) {
            bits.pop();
        }
        if bits.is_empty() {
            bits.push(Lit::FALSE);
        }
        Self(bits)
    }
}

impl Bits {
    pub fn constant(number: &BigInt) -> Self {
        (0..=number.bits()).map(|index| number.bit(index).into()).collect()
    }

    /// One if the literal is true, or else zero.
    pub fn flag(lit: Lit) -> Self {
        [lit, Lit::FALSE].into_iter().collect()
    }

    pub fn zero() -> Self {
        Self::flag(Lit::FALSE)
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    pub fn bit(&self, index: usize) -> Lit {
        self.0[index.min(self.width() - 1)]
    }

    pub fn sign(&self) -> Lit {
        self.bit(usize::MAX)
    }

    pub fn as_constant(&self) -> Option<BigInt> {
        let constant = self.0.iter().all(|bit| bit.as_constant().is_some());
        constant.then(|| self.read(|bit| bit == Lit::TRUE))
    }

    pub fn read(&self, mut value: impl FnMut(Lit) -> bool) -> BigInt {
        let mut number = if value(self.sign()) { BigInt::from(-1) } else { BigInt::ZERO };
        for (index, &bit) in self.0.iter().enumerate() {
            number.set_bit(index as u64, value(bit));
        }
        number
    }

    pub fn lits(&self) -> &[Lit] {
        &self.0
    }

    /// The low `width` bits, read as a signed number.
    pub fn wrapped(&self, width: usize) -> Self {
        self.0.iter().copied().take(width).collect()
    }

    /// The low `width` bits, read as a natural number.
    pub fn unsigned(&self, width: usize) -> Self {
        (0..width).map(|index| self.bit(index)).chain([Lit::FALSE]).collect()
    }

    pub fn shifted_left(&self, places: usize) -> Self {
        std::iter::repeat_n(Lit::FALSE, places).chain(self.0.iter().copied()).collect()
    }

    pub fn shifted_right(&self, places: usize) -> Self {
        self.0[places.min(self.width() - 1)..].iter().copied().collect()
    }

    fn inverted(&self) -> Self {
        self.0.iter().map(|&bit| !bit).collect()
    }
}

impl Circuit {
    pub fn add(&mut self, a: &Bits, b: &Bits) -> Bits {
        self.add_with_carry(a, b, Lit::FALSE)
    }

    pub fn subtract(&mut self, a: &Bits, b: &Bits) -> Bits {
        self.add_with_carry(a, &b.inverted(), Lit::TRUE)
    }

    /// Adds in a balanced tree, and keeps no more than `width` bits.
    pub(crate) fn sum(&mut self, terms: &[Bits], width: usize) -> Bits {
        match terms {
            [] => Bits::zero(),
            [only] => only.wrapped(width),
            _ => {
                let (left, right) = terms.split_at(terms.len() / 2);
                let (left, right) = (self.sum(left, width), self.sum(right, width));
                self.add(&left, &right).wrapped(width)
            }
        }
    }

    /// The product, of no more than `width` bits.
    pub fn multiply(&mut self, a: &Bits, b: &Bits, width: usize) -> Bits {
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
            return Bits::constant(&(a * b)).wrapped(width);
        }
        let mut product = Bits::zero();
        for (place, &bit) in b.lits().iter().enumerate() {
            let term = self.masked(&a.shifted_left(place).wrapped(width), bit);
            let is_sign = place + 1 == b.width();
            product = if is_sign { self.subtract(&product, &term) } else { self.add(&product, &term) };
            product = product.wrapped(width);
        }
        product
    }

    /// Quotient and remainder, rounding towards zero. By zero the quotient is -1, 0 or 1 for a
    /// positive, zero or negative dividend, and the remainder is the dividend.
    pub fn divide(&mut self, a: &Bits, b: &Bits) -> (Bits, Bits) {
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant())
            && b.sign() != Sign::NoSign
        {
            return (Bits::constant(&(&a / &b)), Bits::constant(&(a % b)));
        }
        let dividend = self.negated_if(a, a.sign()).unsigned(a.width());
        let divisor = self.negated_if(b, b.sign()).unsigned(b.width());
        let mut quotient = vec![Lit::FALSE; a.width() + 1];
        let mut rest = Bits::zero();
        for place in (0..a.width()).rev() {
            rest = [dividend.bit(place)].into_iter().chain(rest.lits().iter().copied()).collect();
            let reduced = self.subtract(&rest, &divisor);
            quotient[place] = !reduced.sign();
            rest = self.choose(quotient[place], &reduced, &rest).unsigned(a.width() - place);
        }
        let signs_differ = self.xor(a.sign(), b.sign());
        let quotient = self.negated_if(&quotient.into_iter().collect(), signs_differ);
        let a_is_not_zero = self.any(a.lits().iter().copied());
        let by_zero = [a_is_not_zero, self.and(a_is_not_zero, !a.sign())].into_iter().collect();
        let b_is_not_zero = self.any(b.lits().iter().copied());
        (self.choose(b_is_not_zero, &quotient, &by_zero), self.negated_if(&rest, a.sign()))
    }

    pub(crate) fn choose(&mut self, condition: Lit, then: &Bits, otherwise: &Bits) -> Bits {
        let width = then.width().max(otherwise.width());
        (0..width).map(|index| self.ite(condition, then.bit(index), otherwise.bit(index))).collect()
    }

    /// The number if the literal is true, or else zero.
    pub(crate) fn masked(&mut self, number: &Bits, lit: Lit) -> Bits {
        number.lits().iter().map(|&bit| self.and(bit, lit)).collect()
    }

    pub fn compare(&mut self, comparison: Comparison, a: &Bits, b: &Bits) -> Lit {
        match comparison {
            Comparison::Equal => self.equal(a, b),
            Comparison::Less => self.less(a, b),
            Comparison::Greater => self.less(b, a),
            Comparison::LessOrEqual => !self.less(b, a),
            Comparison::GreaterOrEqual => !self.less(a, b),
        }
    }

    pub fn equal(&mut self, a: &Bits, b: &Bits) -> Lit {
        if let Some(equal) = self.equal_in_unary(a, b) {
            return equal;
        }
        let width = a.width().max(b.width());
        let same: SmallVec<[Lit; 16]> =
            (0..width).map(|index| self.iff(a.bit(index), b.bit(index))).collect();
        self.all(same)
    }

    pub fn less(&mut self, a: &Bits, b: &Bits) -> Lit {
        if let Some(less) = self.less_in_unary(a, b) {
            return less;
        }
        let width = a.width().max(b.width());
        (0..width).fold(Lit::FALSE, |below, index| {
            let is_sign = index + 1 == width;
            self.majority(a.bit(index).signed(is_sign), b.bit(index).signed(!is_sign), below)
        })
    }

    fn negated_if(&mut self, number: &Bits, condition: Lit) -> Bits {
        let flipped = number.lits().iter().map(|&bit| self.xor(bit, condition)).collect();
        self.add_with_carry(&flipped, &Bits::zero(), condition)
    }

    fn add_with_carry(&mut self, a: &Bits, b: &Bits, mut carry: Lit) -> Bits {
        (0..=a.width().max(b.width()))
            .map(|index| {
                let (x, y) = (a.bit(index), b.bit(index));
                let half = self.xor(x, y);
                let digit = self.xor(half, carry);
                carry = self.majority(x, y, carry);
                digit
            })
            .collect()
    }

    fn majority(&mut self, a: Lit, b: Lit, c: Lit) -> Lit {
        let (both, either) = (self.and(a, b), self.or(a, b));
        let carried = self.and(either, c);
        self.or(both, carried)
    }
}
