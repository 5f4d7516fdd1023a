//! The example `sqlite`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use cosy::Engine;
use rustix::process::Resource;
use tempfile::TempDir;

use crate::support::*;

fn sql(dir: impl AsRef<Path>, script: &str) -> Vec<u8> {
    let mut command = system("sqlite3", dir);
    command
        .args(["-bail", "-quote", "db"])
        .feed(script.as_bytes())
        .printed()
}

fn scan(dir: &TempDir, table: &str) -> std::process::Output {
    let engine = engines().next().unwrap();
    example("sqlite", engine, dir)
        .args(["scan", "db", table])
        .run()
}

/// The example prints the digits of x86-64 everywhere. Another processor's `sqlite3` has others
/// behind the 17th, so there reals are compared by their values.
fn comparable(rows: Vec<u8>) -> String {
    let rows = String::from_utf8(rows).unwrap();
    if cfg!(target_arch = "x86_64") {
        return rows;
    }
    let by_value = |field: &str| {
        let (text, end) = field.split_at(field.len() - 1);
        match text.parse::<f64>() {
            Ok(real) if text.contains('.') => format!("{real:?}{end}"),
            _ => field.to_owned(),
        }
    };
    rows.split_inclusive([',', '\n']).map(by_value).collect()
}

fn value(random: &mut fastrand::Rng, page_bytes: usize) -> String {
    let len = match random.u8(..40) {
        0 => random.usize(..3 * page_bytes),
        1 => page_bytes - random.usize(20..60),
        _ => random.usize(..30),
    };
    match random.u8(..5) {
        0 => "null".into(),
        1 => format!(
            "x'{}'",
            (0..len)
                .map(|_| format!("{:02x}", random.u8(..)))
                .collect::<String>()
        ),
        2 => {
            let letters = ["a", "''", "é", ",", "\n", " ", "\"", "語"];
            format!(
                "'{}'",
                (0..len)
                    .map(|_| letters[random.usize(..letters.len())])
                    .collect::<String>()
            )
        }
        _ => (random.i64(..) >> random.u32(..64)).to_string(),
    }
}

#[test]
fn prints_what_sqlite3_prints_at_every_page_size() {
    for (seed, page_bytes) in (9..=16).map(|bits| (bits, 1usize << bits)) {
        let (dir, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(seed));
        let mut script = format!(
            ".filectrl reserve_bytes {}\npragma page_size = {page_bytes};
             create table t(a, id integer primary key, b blob, c); begin;",
            seed % 3 * 8
        );
        let count = size(20_000, 2000) / page_bytes.isqrt() * 16;
        let rowids = (0..count).map(|_| random.i64(..) >> random.u32(..56));
        let rowids: Vec<_> = rowids.chain([i64::MIN, i64::MAX]).collect();
        for rowid in &rowids {
            let [a, b, c] = [(); 3].map(|()| value(&mut random, page_bytes));
            script += &format!("replace into t values({a}, {rowid}, {b}, {c});\n");
        }
        let wanted: Vec<_> = rowids
            .iter()
            .rev()
            .take(20)
            .filter(|&id| id % 5 != 0)
            .collect();
        sql(&dir, &(script + "delete from t where id % 5 = 0; commit;"));
        let all = sql(&dir, "select rowid, * from t;");
        let select = |id| format!("select rowid, * from t where rowid = {id};");
        let some = sql(&dir, &wanted.iter().map(select).collect::<String>());
        for engine in engines().take(if in_guest() { 1 } else { 3 }) {
            let run = |command| {
                let mut run = example("sqlite", engine, &dir);
                run.args([command, "db", "T"]);
                run
            };
            assert!(run("scan").run().printed() == all, "{page_bytes}");
            let got = run("get")
                .arg("5")
                .args(wanted.iter().map(|id| id.to_string()))
                .run();
            assert!(
                got.failed_with("sqlite: db: no row 5") == some,
                "{page_bytes}"
            );
        }
    }
}

/// Later versions of SQLite give other digits behind the 17th.
#[test]
fn prints_reals_with_the_digits_that_sqlite3_gives_them() {
    let (dir, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let special = "0.0 -0.0 1 -7 100.5 0.1 1e999 -1e999 5e-324 2.2250738585072014e-308 \
                   1.7976931348623157e308 140737488355327 9007199254740993 9223372036854775807";
    let mut reals = Vec::from_iter(special.split(' ').map(String::from));
    reals.extend((-323..=308).map(|power| format!("1e{power}")));
    for _ in 0..size(100_000, 300) {
        let (bits, power) = (random.i64(..) >> 10, random.i32(-1074..971));
        reals.push(format!("ieee754({bits}, {power})"));
        reals.push(format!("{}e{}", bits >> random.u32(..53), power % 20));
    }
    let rows = Vec::from_iter(reals.iter().map(|real| format!("({real}, {real})")));
    let script = format!(
        "create table t(a, b real); insert into t values {};",
        rows.join(",")
    );
    let expected = comparable(sql(&dir, &(script + "select rowid, * from t;")));
    for engine in engines() {
        let run = example("sqlite", engine, &dir)
            .args(["scan", "db", "t"])
            .run();
        let printed = comparable(run.printed());
        assert_eq!(printed.len(), expected.len());
        for (printed, expected) in printed.lines().zip(expected.lines()) {
            assert_eq!(printed, expected);
        }
    }
}

#[test]
fn prints_rows_that_are_larger_than_the_memory_that_it_may_lock() {
    let dir = TempDir::new().unwrap();
    let expected = sql(
        &dir,
        "create table t(x); insert into t values(1), (printf('%.*c', 9000000, 'a')), (3);
         insert into t values(printf('%.*c', 1000000, 'b')), (5);
         insert into t(rowid, x) values(9223372036854775807, printf('%.*c', 2000000, 'c'));
         select rowid, * from t;",
    );
    let second = expected.split_inclusive(|&byte| byte == b'\n').nth(1);
    for engine in engines() {
        let sqlite = |arguments: &[&str]| {
            let mut command = example("sqlite", engine, &dir);
            command.unprivileged().limit(Resource::Memlock, 8 << 20);
            command.args(arguments).run().printed()
        };
        assert!(sqlite(&["scan", "db", "t"]) == expected);
        assert!(sqlite(&["get", "db", "t", "2"]) == second.unwrap());
    }
}

#[test]
fn knows_the_rules_for_rowids_added_columns_and_wide_rows() {
    let dir = TempDir::new().unwrap();
    let wide: Vec<_> = (0..700)
        .map(|number| format!("c{number} default '{number}'"))
        .collect();
    let tables = [
        (
            "by_table",
            "(x, \"my id\" INTEGER, primary key(\"MY ID\" desc))",
        ),
        ("descending", "(x, id integer primary key desc default 7)"),
        ("not_integer", "(x, id int primary key default 7)"),
        ("named", "(x, [RowId] text default 'it''s')"),
        (
            "stored",
            "(x, y as (typeof(x)) stored, z real, w default (x'00ff'))",
        ),
        ("nul", "(x, t default (cast(x'610062' as text)))"),
        ("strict", "(x any, y integer primary key) strict"),
        ("wide", &format!("(x, {})", wide.join(", "))),
        ("later", "(x)"),
    ];
    let mut script = String::from("pragma page_size = 512; create table empty(x);");
    for (name, columns) in tables {
        script += &format!("create table {name}{columns}; insert into {name}(x) values(-3);");
    }
    let added = [
        "a",
        "b default -5",
        "c text default 12",
        "d integer default ' 12'",
        "e default 'o''k'",
        "f default x'aB'",
        "g default true",
        "h int default 'word'",
        "i default (null)",
        "j default word",
        "k default 0.1",
        "l default 2.0",
        "m real default 2",
        "n real default ' -2.5e-7'",
        "o text default -2.50",
        "p int default '1e3'",
        "q default 6.02214076e23",
        "r int default 'inf'",
        "s text default 007",
        "t real default true",
    ];
    script.extend(added.map(|column| format!("alter table later add {column};")));
    sql(&dir, &(script + "insert into later(x) values(1);"));
    for name in tables
        .map(|table| table.0)
        .into_iter()
        .chain(["empty", "sqlite_master"])
    {
        let expected = sql(&dir, &format!("select rowid, * from {name};"));
        let printed = scan(&dir, name).printed();
        assert_eq!(comparable(printed), comparable(expected));
    }
}

#[test]
fn names_what_it_cannot_read() {
    let dir = TempDir::new().unwrap();
    sql(
        &dir,
        "create table keyed(x primary key) without rowid; create view seen as select 1;
         create table computed(x, y as (x + 1)); create virtual table words using fts5(x);
         create table later(x); insert into later values(1); alter table later add y default (cast(1 as text));
         create table latin(x); pragma writable_schema = 1;
         update sqlite_master set sql = 'create table latin(' || x'e9' || ')' where name = 'latin';",
    );
    for (table, cause) in [
        ("absent", "\"absent\" is no table of this database"),
        (
            "keyed",
            "\"keyed\" is a WITHOUT ROWID table, which cannot be read",
        ),
        ("seen", "\"seen\" is a view, which cannot be read"),
        (
            "words",
            "\"words\" is a virtual table, which cannot be read",
        ),
        (
            "computed",
            "\"computed\" has a virtual generated column, which cannot be read",
        ),
        ("latin", "\"latin\" has a definition that is not UTF-8"),
        ("later", "a column's default has to be computed"),
    ] {
        let printed = scan(&dir, table).failed_with(&format!("sqlite: db: {cause}"));
        assert_eq!(printed, b"");
    }
}

#[test]
fn refuses_a_file_whose_rows_are_not_all_in_it() {
    let table = "create table t(x); insert into t values(zeroblob(90000));";
    for (script, cause) in [
        (
            "pragma cache_size = 1; begin; update t set x = randomblob(90000);\n.system cp db copy; cp db-journal copy-journal",
            "it has a hot journal; open it once with sqlite3 to roll that back",
        ),
        (
            "pragma journal_mode = wal; insert into t values(1);\n.system cp db copy; cp db-wal copy-wal",
            "its WAL has frames; run \"pragma wal_checkpoint(truncate)\" first",
        ),
        (
            ".system head -c 9000 db > copy",
            "the file is damaged: it is cut short",
        ),
        (".system echo text > copy", "not an SQLite database"),
        (
            ".open copy\npragma encoding = 'utf-16le'; create table t(x);",
            "its text is UTF-16, and only UTF-8 can be read",
        ),
    ] {
        let dir = TempDir::new().unwrap();
        sql(&dir, &format!("{table}\n{script}"));
        let run = example("sqlite", Engine::Syscall, &dir)
            .args(["scan", "copy", "t"])
            .run();
        assert_eq!(run.failed_with(&format!("sqlite: copy: {cause}")), b"");
    }
}

#[test]
fn a_damaged_tree_gives_a_message_after_rows_that_are_right() {
    let dir = TempDir::new().unwrap();
    let all = sql(
        &dir,
        "pragma page_size = 512; create table t(x);
         insert into t select zeroblob(20 + (value % 50 = 0) * 1500) from generate_series(1, 2000);
         select rowid, * from t;",
    );
    let good = fs::read(dir.path().join("db")).unwrap();
    let file = File::options()
        .write(true)
        .open(dir.path().join("db"))
        .unwrap();
    let (pages, mut random) = (
        Vec::from_iter(good.chunks(512)),
        fastrand::Rng::with_seed(1),
    );
    let is_of_tree = |&number: &usize| matches!(pages[number][0], 5 | 13);
    // A subtree in the root's place would be a good table.
    let tree: Vec<_> = (2..pages.len()).filter(is_of_tree).collect();
    for round in 0..size(300, 12) {
        let [lost, other] = [(); 2].map(|()| tree[random.usize(..tree.len())]);
        let stranger = if round % 3 == 0 || lost == other {
            &[0; 512]
        } else {
            pages[other]
        };
        file.write_all_at(stranger, lost as u64 * 512).unwrap();
        let run = scan(&dir, "t");
        file.write_all_at(pages[lost], lost as u64 * 512).unwrap();
        let message = String::from_utf8_lossy(&run.stderr);
        assert!(
            message.starts_with("sqlite: db: the file is damaged: "),
            "{lost} {other}: {message}"
        );
        let mut rows = all.split_inclusive(|&byte| byte == b'\n');
        let mut printed = run.stdout.split_inclusive(|&byte| byte == b'\n');
        assert!(
            printed.all(|line| rows.any(|row| row == line)),
            "{lost} {other}"
        );
    }
}
