//! Estimates with their uncertainty.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that an interval misses.
pub const MISS: f64 = 0.05;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// The standard error.
    pub error: f64,
    pub freedom: f64,
}

/// The value below which this fraction of a sorted list lies, by nearest rank.
pub fn percentile(sorted: &[u64], fraction: f64) -> Option<u64> {
    sorted
        .get(((fraction * sorted.len() as f64).ceil() as usize).saturating_sub(1))
        .copied()
}

impl Estimate {
    /// The mean of independent samples without the fifth at each end, so that a disturbed run does
    /// not move it. The error is from the winsorised variance, as in Yuen's test.
    pub fn of_samples(samples: &[f64]) -> Self {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let kept = &sorted[sorted.len() / 5..sorted.len() - sorted.len() / 5];
        let (Some(least), Some(most), count @ 2.0..) =
            (kept.first(), kept.last(), kept.len() as f64)
        else {
            return Self {
                value: kept.first().copied().unwrap_or(0.0),
                error: f64::INFINITY,
                freedom: 1.0,
            };
        };
        let clamped = || sorted.iter().map(|sample| sample.clamp(*least, *most));
        let centre = clamped().sum::<f64>() / sorted.len() as f64;
        let squares: f64 = clamped().map(|sample| (sample - centre).powi(2)).sum();
        Self {
            value: kept.iter().sum::<f64>() / count,
            error: (squares / (count * (count - 1.0))).sqrt(),
            freedom: count - 1.0,
        }
    }

    /// The difference of two independent estimates, with Welch's degrees of freedom.
    pub fn minus(self, other: Self) -> Self {
        let error = self.error.hypot(other.error);
        let freedom = error.powi(4)
            / (self.error.powi(4) / self.freedom + other.error.powi(4) / other.freedom);
        Self {
            value: self.value - other.value,
            error,
            freedom: if freedom.is_finite() {
                freedom.max(1.0)
            } else {
                1.0
            },
        }
    }

    pub fn logarithm(self) -> Self {
        Self {
            value: self.value.ln(),
            error: self.error / self.value,
            ..self
        }
    }

    /// Half the width of the interval that misses the true value with this probability.
    pub fn margin(self, miss: f64) -> f64 {
        let quantile = StudentsT::new(0.0, 1.0, self.freedom)
            .map_or(f64::INFINITY, |curve| curve.inverse_cdf(1.0 - miss / 2.0));
        if self.error == 0.0 {
            0.0
        } else {
            quantile * self.error
        }
    }

    /// For the logarithm of a ratio, the change as a fraction: the least, the likeliest and the
    /// most.
    pub fn as_change(self, miss: f64) -> [f64; 3] {
        [-self.margin(miss), 0.0, self.margin(miss)].map(|offset| (self.value + offset).exp_m1())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_has_the_textbook_width_and_ignores_an_outlier() {
        let four = Estimate::of_samples(&[2.0, 4.0, 4.0, 6.0]);
        assert!((four.margin(0.05) - 3.182_446 * (8.0_f64 / 12.0).sqrt()).abs() < 1e-4);
        assert_eq!(
            Estimate::of_samples(&[9.0, 10.0, 10.0, 11.0, 500.0]).value,
            31.0 / 3.0
        );
        assert_eq!(
            [0.5, 0.95].map(|fraction| percentile(&[1, 2, 3, 4], fraction)),
            [Some(2), Some(4)]
        );
    }

    #[test]
    fn intervals_cover_the_true_change_as_often_as_they_claim() {
        let mut state = 1_u64;
        let mut noise = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 11) as f64 / (1_u64 << 53) as f64
        };
        let mut side = |mean: f64| {
            Estimate::of_samples(&[(); 10].map(|()| mean * (0.9 + 0.1 * (noise() + noise()))))
        };
        let covers = |[least, _, most]: [f64; 3]| (least..=most).contains(&0.1);
        let covered = (0..1000)
            .filter(|_| {
                covers(
                    side(110.0)
                        .logarithm()
                        .minus(side(100.0).logarithm())
                        .as_change(0.05),
                )
            })
            .count();
        assert!((925..=975).contains(&covered), "{covered}");
    }
}
