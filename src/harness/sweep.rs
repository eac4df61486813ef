//! One setting, varied: each value is a point with a scenario and options of its own.

use std::str::FromStr;

use super::RunOptions;
use crate::error::{Error, Result, refuse};
use crate::scenario::Scenario;
use crate::strategy::Varied;

const MAX_POINTS: usize = 100;

/// Written `name=a,b,c`. The name is a parameter, `scale`, `partitions`, `slots`, or a remedy's option such as
/// `salted.salts`.
#[derive(Debug, Clone)]
pub struct Sweep {
    pub(super) name: String,
    pub(super) values: Vec<String>,
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, values) = text.split_once('=').ok_or("write it as name=a,b,c")?;
        let values: Vec<String> =
            itertools::Itertools::unique(values.split(',').map(|value| value.trim().to_owned())).collect();
        if values.len() > MAX_POINTS || values.iter().any(String::is_empty) {
            return Err(format!("give from 1 to {MAX_POINTS} values, with commas between them"));
        }
        Ok(Self { name: name.to_owned(), values })
    }
}

pub struct Point {
    pub scenario: Scenario,
    pub options: RunOptions,
    pub varied: Option<Varied>,
    /// The swept setting and its value here.
    pub param: Option<(String, String)>,
}

/// With no sweep there is one.
pub fn points(scenario: &Scenario, options: &RunOptions) -> Result<Vec<Point>> {
    let Some(Sweep { name, values }) = &options.sweep else {
        return Ok(vec![Point { scenario: scenario.clone(), options: options.clone(), varied: None, param: None }]);
    };
    let point = |value: &String| {
        let (mut overrides, mut options, mut varied) = (scenario.overrides.clone(), options.clone(), None);
        let unfit = || Error::Input(format!("`{value}` is not a number that it can be"));
        match (name.as_str(), name.split_once('.')) {
            _ if scenario.params.contains_key(name) => overrides.params.push((name.clone(), value.clone())),
            ("scale", _) => overrides.scale = Some(value.parse().map_err(|_| unfit())?),
            ("partitions", _) => options.partitions = Some(value.parse().map_err(|_| unfit())?),
            ("slots", _) => options.slots = Some(value.parse().map_err(|_| unfit())?),
            (_, Some((remedy, option))) => varied = Some(Varied::new(remedy, option, value).map_err(Error::Input)?),
            _ => {
                let known =
                    scenario.params.keys().map(String::as_str).chain(["scale", "partitions", "slots", "salted.salts"]);
                refuse!("there is no such setting; {}", crate::error::suggest(name, known))
            }
        }
        options.keep = options.keep.map(|folder| folder.join(super::file_name(&format!("{name}={value}"))));
        Ok(Point { scenario: scenario.with(&overrides)?, options, varied, param: Some((name.clone(), value.clone())) })
    };
    values.iter().map(|value| point(value).map_err(|error| error.within(format!("--sweep {name}")))).collect()
}
