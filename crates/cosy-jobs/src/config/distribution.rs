//! The value of `random_distribution`.

use anyhow::{Context, Result, bail, ensure};

use super::value::{Amount, MAX_BYTES, Value};

#[derive(Clone, Default)]
pub enum Distribution {
    #[default]
    Uniform,
    /// With the part of the file at which the distribution is centred, from 0 to 1.
    Skewed(Curve, Option<f64>),
    /// The zones of reads and of writes, from the start of the file. None means uniform.
    Zoned([Vec<Zone>; 2]),
}

#[derive(Clone, Copy)]
pub enum Curve {
    Zipf {
        theta: f64,
    },
    Pareto {
        h: f64,
    },
    /// The deviation is a percentage of the file.
    Normal {
        deviation: f64,
    },
}

#[derive(Clone, Copy)]
pub struct Zone {
    /// The percentage of the I/Os that go here.
    pub accesses: u64,
    pub size: Amount,
}

impl Distribution {
    pub fn parse(value: Value<'_>) -> Result<Distribution> {
        let (name, rest) = value.split(':');
        let parse_zones = match name.text {
            "random" if rest.is_none() => return Ok(Distribution::Uniform),
            "zipf" | "pareto" | "normal" => return skewed(name.text, rest),
            "zoned" => relative_zones,
            "zoned_abs" => absolute_zones,
            _ => bail!("the supported values are random, zipf, pareto, normal, zoned, zoned_abs"),
        };
        let rest = rest.context("it needs zones, as in zoned:80/20:20/80")?;
        let mut zones = Default::default();
        rest.each_direction(&mut zones, parse_zones)?;
        Ok(Distribution::Zoned(zones))
    }
}

fn skewed(name: &str, numbers: Option<Value<'_>>) -> Result<Distribution> {
    let (shape, centre) = numbers.map(|numbers| numbers.split(':')).unzip();
    let shape = shape.map(Value::real).transpose()?;
    let centre = centre.flatten().map(Value::real).transpose()?;
    ensure!(
        centre.is_none_or(|centre| centre <= 1.0),
        "the centre must be from 0 to 1"
    );
    let curve = match name {
        "zipf" => {
            let theta = shape.unwrap_or(1.1);
            ensure!(theta != 1.0, "theta must not be 1");
            Curve::Zipf { theta }
        }
        "pareto" => {
            let h = shape.unwrap_or(0.2);
            ensure!(h > 0.0 && h < 1.0, "h must lie between 0 and 1");
            Curve::Pareto { h }
        }
        _ => {
            let deviation = shape.unwrap_or(0.0);
            ensure!(deviation < 100.0, "the deviation must be below 100");
            Curve::Normal { deviation }
        }
    };
    Ok(Distribution::Skewed(curve, centre))
}

/// `ACCESSES/SIZE:...`, where a size may be missing.
fn zones(list: Value<'_>) -> Result<Vec<(u64, Option<Value<'_>>)>> {
    let mut zones = Vec::new();
    for item in list.items()? {
        let (accesses, size) = item.split('/');
        zones.push((accesses.number(0..=100)?, size));
    }
    let accesses: u64 = zones.iter().map(|zone| zone.0).sum();
    ensure!(accesses == 100, "the accesses must add up to 100");
    Ok(zones)
}

/// Zones without a size share what is left.
fn relative_zones(list: Value<'_>) -> Result<Vec<Zone>> {
    let mut sized = Vec::new();
    for (accesses, size) in zones(list)? {
        let size = size.map(|size| size.number(1..=100)).transpose()?;
        sized.push((accesses, size));
    }
    let open = sized.iter().filter(|zone| zone.1.is_none()).count() as u64;
    let given: u64 = sized.iter().filter_map(|zone| zone.1).sum();
    ensure!(given + open <= 100, "the sizes add up to more than 100");
    let zone = |(accesses, size): (u64, Option<u64>)| Zone {
        accesses,
        size: Amount::Percent(size.unwrap_or_else(|| (100 - given) / open)),
    };
    Ok(sized.into_iter().map(zone).collect())
}

fn absolute_zones(list: Value<'_>) -> Result<Vec<Zone>> {
    let zone = |(accesses, size): (u64, Option<Value<'_>>)| {
        let size = size.context("each zone needs a size, as in 80/20m")?;
        let size = Amount::Bytes(size.number(1..=MAX_BYTES)?);
        Ok(Zone { accesses, size })
    };
    zones(list)?.into_iter().map(zone).collect()
}
