//! Each source and each writer on one thread, through the library.

use std::num::NonZeroUsize;

use criterion::{BatchSize, Criterion, Throughput};
use skewbench::{Compression, Format, GenerateOptions, Overrides, Scenario, Workers};

const ROWS: u64 = 500_000;

/// Each is one column, which may use the hidden `parent`.
const SOURCES: &[(&str, &str)] = &[
    ("sequence", "sequence = {}"),
    ("range", "range = [1, 5_000_000]"),
    (
        "hourly",
        "range = [2026-01-01T00:00:00Z, 2026-02-01T00:00:00Z], hourly = [1,1,1,1,1,1,2,2,2,2,2,2,3,3,3,3,3,3,4,4,4,4,4,4]",
    ),
    ("zipf", "range = [1, 1_000_000], zipf = 1.1"),
    ("hot and nulls", "range = [1, 1_000_000], hot = { 1 = '30%' }, nulls = '5%'"),
    ("unique", "range = [1, 5_000_000], unique = true"),
    ("format", "sequence = {}, format = 'order_{:08}'"),
    ("values", "values = { paid = '80%', shipped = '15%', lost = '5%' }"),
    ("ref", "ref = 'parents.id'"),
    ("number_within", "number_within = 'parent'"),
    ("lookup", "lookup = 'parent.price'"),
    ("normal", "normal = { mean = 0, std_dev = 1 }"),
    ("lognormal", "lognormal = { median = 33, sigma = 1 }, type = 'decimal(10,2)'"),
    ("exponential", "exponential = { mean = 5 }"),
    ("pareto", "pareto = { scale = 1, shape = 2 }"),
    ("poisson", "poisson = { mean = 4 }"),
    ("quantiles", "quantiles = [0, 1, 10, 100]"),
    ("fake", "fake = 'email'"),
    ("uuid", "fake = 'uuid'"),
    ("pattern", "pattern = 'CP-####-??'"),
    ("text", "text = { bytes = [10, 50] }"),
    ("expr", "expr = 'parent * 2 + rand()'"),
    ("constant", "constant = 'web'"),
];

fn measure(criterion: &mut Criterion, [group, name]: [&str; 2], scenario: &Scenario, options: GenerateOptions) {
    let options =
        GenerateOptions { tables: vec!["orders".into()], workers: Workers::new(NonZeroUsize::MIN), ..options };
    let generate =
        |folder: &mut tempfile::TempDir| skewbench::generate(scenario, folder.path(), &options, &()).unwrap();
    criterion.benchmark_group(group).throughput(Throughput::Elements(ROWS)).bench_function(name, |bencher| {
        bencher.iter_batched_ref(|| tempfile::tempdir().unwrap(), generate, BatchSize::PerIteration);
    });
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (name, column) in SOURCES {
        let text = format!(
            "version = 1
             tables.parents = {{ rows = 100_000, columns = {{ id.sequence = {{}}, price.range = [1, 999] }} }}
             [tables.orders]
             rows = {ROWS}
             columns = {{ parent = {{ ref = 'parents.id', even = true, hidden = true }}, x = {{ {column} }} }}"
        );
        let options = GenerateOptions { compression: Some(Compression::None), ..GenerateOptions::default() };
        measure(
            &mut criterion,
            ["source", name],
            &Scenario::parse(&text, name, &Overrides::default()).unwrap(),
            options,
        );
    }

    use Compression::{Gzip, Lz4, Snappy, Zstd};
    let orders =
        Scenario::open("orders", &Overrides { scale: Some(ROWS as f64 / 20e6), ..Overrides::default() }).unwrap();
    let writers = [
        (Format::Parquet, &[Compression::None, Snappy, Lz4, Zstd, Gzip][..]),
        (Format::Csv, &[Compression::None, Zstd, Gzip]),
    ];
    for (format, compressions) in writers {
        for &compression in compressions {
            let options = GenerateOptions { format, compression: Some(compression), ..GenerateOptions::default() };
            measure(&mut criterion, ["writer", &format!("{format:?} {compression:?}")], &orders, options);
        }
    }
    criterion.final_summary();
}
