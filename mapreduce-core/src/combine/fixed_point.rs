//! Two exact representations of a sum of finite floats: a compact one, and one that holds any such sum.

/// The exponent of the smallest `f64` above zero. Every float is a multiple of that.
const MIN_EXPONENT: i32 = -1074;

/// Floats span 2,098 bits, which leaves bits for a sign and the carries of 2^77 of them.
const LIMBS: usize = 34;

/// `mantissa * 2^exponent`. It holds a sum of floats that are within about 2^50 of each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(8))]
pub(super) struct NarrowSum {
    mantissa: i128,
    exponent: i32,
}

impl NarrowSum {
    pub(super) const ZERO: Self = Self::from_integer(0);

    #[inline]
    pub(super) const fn from_integer(mantissa: i128) -> Self {
        Self {
            mantissa,
            exponent: 0,
        }
    }

    #[inline]
    pub(super) fn from_finite(float: f64) -> Self {
        const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        let bits = float.abs().to_bits().cast_signed();
        // A subnormal has the scale of the smallest normal numbers, and no leading 1.
        let scale = (bits >> FRACTION_BITS).max(1) - 1;
        let magnitude = bits - (scale << FRACTION_BITS);
        Self {
            mantissa: if float < 0.0 { -magnitude } else { magnitude }.into(),
            exponent: scale as i32 + MIN_EXPONENT,
        }
    }

    /// `None` if the sum needs more bits.
    #[inline]
    pub(super) fn checked_add(self, other: Self) -> Option<Self> {
        // Aligning to the arbitrary exponent of a zero would waste bits of the other mantissa.
        match (self.mantissa, other.mantissa) {
            (_, 0) => return Some(self),
            (0, _) => return Some(other),
            _ => {}
        }
        let (fine, coarse) = if self.exponent <= other.exponent {
            (self, other)
        } else {
            (other, self)
        };
        let shift = coarse.exponent.abs_diff(fine.exponent);
        let aligned = coarse.mantissa.checked_shl(shift)?;
        (aligned >> shift == coarse.mantissa).then_some(Self {
            mantissa: aligned.checked_add(fine.mantissa)?,
            exponent: fine.exponent,
        })
    }

    /// The canonical form, which all equal numbers share: zero, or an odd mantissa.
    pub(super) fn to_normalized(self) -> Self {
        match self.mantissa.trailing_zeros() {
            i128::BITS => Self::ZERO,
            zeros => Self {
                mantissa: self.mantissa >> zeros,
                exponent: self.exponent + zeros.cast_signed(),
            },
        }
    }

    /// The float nearest to `self * 2^scale`.
    pub(super) fn round(self, scale: i32) -> f64 {
        // The cast rounds, once. Scaling is then exact, as a sum small enough to be subnormal has
        // no bits to lose. It takes two steps, since 2^exponent itself may not be a normal float.
        let power_of_two = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
        let exponent = self.exponent + scale;
        self.mantissa as f64 * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
    }

    /// The exponent and then the mantissa, little-endian, and how many of the bytes are needed.
    pub(super) fn to_bytes(self) -> ([u8; 18], usize) {
        let mut bytes = [0; 18];
        bytes[..2].copy_from_slice(&(self.exponent as i16).to_le_bytes());
        bytes[2..].copy_from_slice(&self.mantissa.to_le_bytes());
        let sign_bits = (self.mantissa ^ self.mantissa >> 127).leading_zeros() as usize;
        (bytes, 18 - (sign_bits - 1) / 8)
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (exponent, mantissa) = bytes.split_first_chunk()?;
        let exponent = i16::from_le_bytes(*exponent).into();
        let mut extended = [(mantissa.last()?.cast_signed() >> 7).cast_unsigned(); 16];
        extended
            .get_mut(..mantissa.len())?
            .copy_from_slice(mantissa);
        let in_range = (0..64 * LIMBS as i32).contains(&(exponent - MIN_EXPONENT));
        in_range.then_some(Self {
            mantissa: i128::from_le_bytes(extended),
            exponent,
        })
    }
}

/// A count of 2^-1074, in two's complement, lowest limb first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct WideSum([u64; LIMBS]);

impl From<NarrowSum> for WideSum {
    fn from(narrow: NarrowSum) -> Self {
        let NarrowSum { mantissa, exponent } = narrow;
        Self(std::array::from_fn(|limb| {
            // Which bit of the mantissa is the lowest of this limb.
            match 64 * limb as i32 + MIN_EXPONENT - exponent {
                ..=-64 => 0,
                bit @ -63..0 => (mantissa as u64) << -bit,
                bit => (mantissa >> bit.min(127)) as u64,
            }
        }))
    }
}

impl WideSum {
    pub(super) fn add(&mut self, other: &Self) {
        let mut carry = false;
        for (limb, &addend) in self.0.iter_mut().zip(&other.0) {
            (*limb, carry) = limb.carrying_add(addend, carry);
        }
    }

    /// The same number, normalized, if it fits.
    pub(super) fn to_narrow(&self) -> Option<NarrowSum> {
        let Some(lowest) = self.lowest_set_bit() else {
            return Some(NarrowSum::ZERO);
        };
        (self.significant_bits() <= lowest + 127).then(|| self.extract_bits(lowest))
    }

    /// A number that rounds to the same float: the top bits, made odd if any below them are set.
    pub(super) fn round_to_odd(&self) -> NarrowSum {
        self.to_narrow().unwrap_or_else(|| {
            let top = self.extract_bits(self.significant_bits() - 127);
            NarrowSum {
                mantissa: top.mantissa | 1,
                ..top
            }
        })
    }

    /// The sign extension of the last limb.
    fn sign_limb(&self) -> u64 {
        (self.0[LIMBS - 1].cast_signed() >> 63).cast_unsigned()
    }

    fn lowest_set_bit(&self) -> Option<usize> {
        let limb = self.0.iter().position(|&limb| limb != 0)?;
        Some(64 * limb + self.0[limb].trailing_zeros() as usize)
    }

    /// The number of bits below the sign extension.
    fn significant_bits(&self) -> usize {
        let sign = self.sign_limb();
        let top = self.0.iter().rposition(|&limb| limb != sign);
        top.map_or(0, |limb| {
            64 * limb + (self.0[limb] ^ sign).ilog2() as usize + 1
        })
    }

    /// The 128 bits from `bit` up.
    fn extract_bits(&self, bit: usize) -> NarrowSum {
        let limb =
            |index: usize| u128::from(*self.0.get(bit / 64 + index).unwrap_or(&self.sign_limb()));
        let shift = (bit % 64) as u32;
        let bits = (limb(1) << 64 | limb(0)) >> shift | limb(2).unbounded_shl(128 - shift);
        NarrowSum {
            mantissa: bits.cast_signed(),
            exponent: bit as i32 + MIN_EXPONENT,
        }
    }

    pub(super) fn to_bytes(&self) -> [[u8; 8]; LIMBS] {
        self.0.map(u64::to_le_bytes)
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (limbs, []) = bytes.as_chunks() else {
            return None;
        };
        let limbs: [[u8; 8]; LIMBS] = limbs.try_into().ok()?;
        Some(Self(limbs.map(u64::from_le_bytes)))
    }
}
