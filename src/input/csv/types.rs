//! What a column's text means. A type is chosen only if it holds every value unchanged, so `007` stays text.

use polars::prelude::{IntoSeries, NewChunkedArray, PlSmallStr, Series, StringChunked};

use super::CsvOptions;
use super::records::fields;
use crate::data::{Type, Value, series, time};
use crate::error::{Error, Result, refuse};

/// What programs write for a null. The first is never a value.
pub const MARKERS: [&str; 10] = ["\\N", "NA", "N/A", "#N/A", "n/a", "NULL", "null", "None", "NaN", "nan"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Bool,
    Integer,
    Point,
    /// `1.234,5`.
    Comma,
    Date,
    Timestamp,
}

const FORMS: [Form; 6] = [Form::Bool, Form::Integer, Form::Point, Form::Comma, Form::Date, Form::Timestamp];

impl Form {
    fn ty(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Integer => Type::Int64,
            Self::Point | Self::Comma => Type::Float64,
            Self::Date => Type::Date,
            Self::Timestamp => Type::Timestamp,
        }
    }

    fn parse(self, text: &str) -> Option<Value> {
        let text = text.trim_ascii();
        let is_padded = || matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..]);
        // Such as `12e3`. Programs write an exponent with a point or a sign.
        let is_code = || text.contains(['e', 'E']) && !text.contains(['+', '-']);
        let is_dated = || text.len() >= 10 && text.as_bytes()[4] == b'-' && text.as_bytes()[7] == b'-';
        match self {
            Self::Bool => ["false", "true"]
                .iter()
                .position(|word| word.eq_ignore_ascii_case(text))
                .map(|truth| Value::Bool(truth == 1)),
            Self::Integer | Self::Point | Self::Comma if is_padded() => None,
            Self::Integer => text.parse().ok().filter(|_| text != "-0").map(Value::Int),
            // A float would merge long identifiers that differ in their last digits.
            Self::Point if !text.contains('.') && (text.len() > 15 || is_code()) => None,
            Self::Point if !text.contains(['e', 'E']) && text.trim_matches(['-', '0', '.']).len() > 18 => None,
            Self::Point => text
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite() || text.ends_with("Infinity") || text.ends_with("inf"))
                .map(Value::Float),
            Self::Comma => {
                let (whole, fraction) = text.split_once(',').unwrap_or((text, "0"));
                let grouped =
                    whole.split('.').skip(1).all(|group| group.len() == 3) && !whole.is_empty() && whole.len() <= 19;
                Self::Point
                    .parse(&format!("{}.{fraction}", whole.replace('.', "")))
                    .filter(|_| grouped && whole.replace('.', "").len() <= 15)
            }
            Self::Date => time::parse_date(text).filter(|_| is_dated()).map(Value::Date),
            Self::Timestamp => is_dated().then(|| time::parse_timestamp(text))?.map(Value::Timestamp),
        }
    }
}

pub fn text(field: &[u8]) -> Result<&str> {
    str::from_utf8(field).map_err(|_| {
        let shown = crate::words::value(&String::from_utf8_lossy(field).into());
        Error::Input(format!("{shown} is not UTF-8. Name the file's --encoding, such as windows-1252"))
    })
}

/// What has been seen in a column.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// A bit for each of the forms that some value does not have, and for each marker seen bare.
    ruled_out: u8,
    markers: u16,
    has_values: bool,
    has_empty: bool,
    has_bare: bool,
    /// Whether some value's last point, or comma, cannot be one between thousands.
    has_fraction: bool,
}

impl Evidence {
    pub fn of(column: &[u8], options: &CsvOptions) -> Result<Self> {
        let mut seen = Self::default();
        for (field, quoted) in fields(column) {
            let field = text(field)?;
            seen.has_bare |= !quoted;
            let marker = match &options.null_values {
                Some(stated) => stated.iter().any(|null| null == field).then_some(0),
                None => MARKERS.iter().position(|marker| *marker == field),
            };
            if field.is_empty() {
                seen.has_empty |= !quoted;
            } else if let Some(marker) = marker {
                seen.markers |= u16::from(!quoted) << marker;
            } else {
                seen.add(field);
            }
        }
        Ok(seen)
    }

    fn add(&mut self, value: &str) {
        // An integer has both other forms of number, unless it is long.
        let is_integer = self.allows(Form::Integer) && value.len() <= 15 && Form::Integer.parse(value).is_some();
        for form in FORMS {
            let is_implied = is_integer && matches!(form, Form::Integer | Form::Point | Form::Comma);
            self.ruled_out |= u8::from(self.allows(form) && !is_implied && form.parse(value).is_none()) << form as u8;
        }
        self.has_values = true;
        if !is_integer && self.allows(Form::Comma) {
            self.has_fraction |= value
                .trim()
                .rsplit_once([',', '.'])
                .is_some_and(|(whole, rest)| rest.len() != 3 || whole.trim_start_matches('-') == "0");
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.ruled_out |= other.ruled_out;
        self.markers |= other.markers;
        self.has_values |= other.has_values;
        self.has_empty |= other.has_empty;
        self.has_bare |= other.has_bare;
        self.has_fraction |= other.has_fraction;
    }

    fn allows(&self, form: Form) -> bool {
        self.ruled_out >> form as u8 & 1 == 0
    }

    fn form(&self, ignored: Form) -> Option<Form> {
        FORMS.into_iter().find(|form| self.has_values && *form != ignored && self.allows(*form))
    }
}

/// How one column is read.
#[derive(Debug, Clone)]
pub struct Reading {
    pub name: String,
    pub ty: Type,
    /// It has no name and no values: each line ends with a delimiter.
    pub is_padding: bool,
    form: Option<Form>,
    nulls: Vec<String>,
    /// Whether quotes fail to set a value apart from a null.
    quoted_nulls: bool,
    /// Why it cannot be read without an option. Other columns still can.
    doubt: Option<String>,
}

/// Decides every column together, since a file spells its nulls and its numbers one way.
pub fn settle(header: &[String], columns: &[Evidence], options: &CsvOptions) -> Result<Vec<Reading>> {
    let shows_comma = |column: &Evidence| column.form(Form::Point) == Some(Form::Comma) && column.has_fraction;
    let comma = options.decimal_comma.unwrap_or_else(|| columns.iter().any(shows_comma));
    // A column that reads only with points keeps them, whatever the others have.
    let form = |column: &Evidence| match comma {
        true => column.form(Form::Point).or(column.form(Form::Comma)),
        false => column.form(Form::Comma),
    };
    let typed = || header.iter().zip(columns).filter_map(|(name, column)| Some((name, column, form(column)?)));
    if options.skip_rows.is_none()
        && typed().next().is_some()
        && typed().all(|(name, _, form)| form.parse(name).is_some())
    {
        refuse!("its first row looks like data. Pass --no-header, or --skip-rows to say which line is the header");
    }
    let proven = typed().fold(1, |markers, (_, column, _)| markers | column.markers);
    let writes_nulls = proven > 1 || columns.iter().any(|column| column.has_empty || column.markers & 1 == 1);
    let quotes_all = typed().next().is_some() && !columns.iter().any(|column| column.has_bare);
    let markers = |bits: u16| {
        MARKERS.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 == 1).map(|(_, marker)| (*marker).to_owned())
    };

    let reading = |(index, (name, column)): (usize, (&String, &Evidence))| {
        let form = form(column);
        let doubt = match markers(column.markers & !proven).next() {
            Some(marker) if !writes_nulls => Some(format!(
                "`{marker}` in the column `{name}` may be a null or a value. Pass --null-value '{marker}' if it is null, or --null-value '' if not"
            )),
            _ if options.decimal_comma.is_none() && form == Some(Form::Comma) && column.allows(Form::Point) => {
                Some(format!(
                    "in the column `{name}`, a point may mark decimals or thousands. Pass --decimal-comma if it marks thousands, or else --decimal-comma=false"
                ))
            }
            _ if options.decimal_comma.is_none() && form.is_none() && column.form(Form::Point).is_some() => {
                Some(format!(
                    "in the column `{name}`, a comma may mark decimals or thousands. Pass --decimal-comma, or --decimal-comma=false to keep it as text"
                ))
            }
            _ => None,
        };
        Reading {
            name: if name.is_empty() { format!("_c{index}") } else { name.clone() },
            ty: form.map_or(Type::String, Form::ty),
            is_padding: name.is_empty() && !column.has_values && columns.len() > 1,
            form,
            nulls: options.null_values.clone().unwrap_or_else(|| markers(proven).collect()),
            quoted_nulls: quotes_all,
            doubt,
        }
    };
    Ok(header.iter().zip(columns).enumerate().map(reading).collect())
}

impl Reading {
    pub fn convert(&self, column: &[u8]) -> Result<Series> {
        if let Some(doubt) = &self.doubt {
            refuse!("{doubt}");
        }
        let texts = fields(column).map(|(field, quoted)| (str::from_utf8(field).unwrap_or_default(), quoted));
        Ok(match self.form {
            // Whatever does not have the form was found to be a null.
            Some(form) => {
                let value =
                    |(text, _): (&str, bool)| form.parse(text).filter(|_| !self.nulls.iter().any(|null| null == text));
                series::from_values(
                    &texts.map(|field| value(field).unwrap_or(Value::Null)).collect::<Vec<_>>(),
                    &self.ty,
                )?
            }
            None => {
                let is_null = |text: &str| text.is_empty() || self.nulls.iter().any(|null| null == text);
                let values =
                    texts.map(|(text, quoted)| ((quoted && !self.quoted_nulls) || !is_null(text)).then_some(text));
                StringChunked::from_iter_options(PlSmallStr::EMPTY, values).into_series()
            }
        })
    }
}
