//! The scenarios compiled into the binary.

macro_rules! scenarios {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*] };
}

/// Each one's name and text.
pub const ALL: &[(&str, &str)] = scenarios![
    "burst-merchant",
    "wrong-salting",
    "zipf-keys",
    "null-heavy",
    "junk-defaults",
    "bot-traffic",
    "hot-both-sides",
    "colliding-keys",
    "uneven-files",
    "wide-rows",
    "shop",
    "orders",
];

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|(name, _)| *name)
}

pub fn text(name: &str) -> Option<&'static str> {
    ALL.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}
