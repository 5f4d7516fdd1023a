//! The commands that run real fio, which must be installed. No test looks at a time's value.

// A link to that of `cosy-jobs`.
mod harness;

use harness::{Folder, HARNESS, fail, report, succeed, text};

#[test]
fn compare_shows_both_tools_and_leaves_nothing() {
    let folder = Folder::new();
    folder.write("j.fio", "[j]\nsize=1m\n");
    let output = succeed(&mut folder.command(HARNESS, "compare --rounds 1 --dir . j.fio"));
    let table = text(&output.stdout);
    let rows = table.lines().filter_map(|line| line.strip_prefix("j.fio"));
    let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split_whitespace())));
    assert_eq!(rows.len(), 3, "{table}");
    for row in &rows[..2] {
        assert_eq!(row[4], "equal");
        let [own, real, ratio] = [1, 2, 3].map(|column| row[column].parse::<f64>().unwrap());
        assert!(
            (own / real - ratio).abs() < 0.01 * ratio.max(1.0),
            "{table}"
        );
    }
    assert_eq!(folder.listing().len(), 1);

    // Every run draws other lengths.
    folder.write(
        "j.fio",
        "[j]\nsize=1m\nbsrange=1k-64k\nrandrepeat=0\nnumber_ios=20\n",
    );
    let output = succeed(&mut folder.command(HARNESS, "compare --rounds 3 --dir . j.fio"));
    assert_eq!(text(&output.stdout).matches("differ").count(), 2);

    folder.write("j.fio", "[j]\nsize=1m\nioengine=sync\n");
    fail(
        &mut folder.command(HARNESS, "compare j.fio"),
        &["no ioengine"],
    );
}

#[test]
fn the_suite_runs_fio_beside_plain_reads_and_writes_and_is_charted() {
    let folder = Folder::new();
    let suite =
        "suite --json --only bonnie-read,bonnie-write --scale 0.25 --rounds 1 --no-syscalls";
    let mut results = report(&mut folder.command(HARNESS, suite));
    let beside = results["fio"].as_array().unwrap();
    assert_eq!(beside.len(), 4);
    assert!(
        beside.iter().all(|row| row["ns_per_op"].is_f64()),
        "{beside:?}"
    );

    results["speed_ups"][0]["speed_up"] = 0.8999.into();
    results["speed_ups"][0]["peer"] = "<b>&".into();
    results["machine"]["emulated"] = true.into();
    folder.write("suite.json", results.to_string());
    let chart = text(&succeed(&mut folder.command(HARNESS, "chart suite.json")).stdout);
    for part in [
        ">bonnie-write<",
        ">0.90x<",
        ">&lt;b&gt;&amp;<",
        "not hardware figures",
    ] {
        assert!(chart.contains(part), "no {part:?} in {chart}");
    }
    folder.write("other.json", "{}");
    fail(
        &mut folder.command(HARNESS, "chart other.json"),
        &["other.json", "suite --json"],
    );
}

#[test]
fn the_suite_goes_on_without_fio() {
    let suite = "suite --only bonnie-read --scale 0.01 --rounds 1 --no-syscalls";
    let output = succeed(
        Folder::new()
            .command(HARNESS, suite)
            .env("PATH", "/nowhere"),
    );
    assert!(text(&output.stdout).contains("not run: cannot start fio"));
}
