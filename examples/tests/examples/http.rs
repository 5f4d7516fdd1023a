//! The example `http`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv6Addr, TcpStream};
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::{Duration, SystemTime};

use cosy::Engine;
use rustix::process::Resource;
use tempfile::TempDir;

use crate::server::Server;
use crate::support::*;

/// Around the sizes at which the server changes its way of sending.
const SIZES: [usize; 7] = [0, 4096, 12_450, 40_000, 262_144, 262_145, 6_000_000];

fn site() -> TempDir {
    let dir = TempDir::new().unwrap();
    let root = dir.path().join("root");
    fs::create_dir_all(root.join("docs")).unwrap();
    fs::write(dir.path().join("secret"), "secret").unwrap();
    for (path, text) in [
        (&b"index.html"[..], "home"),
        (b"docs/index.html", "docs"),
        (b"a b\xff.txt", "odd"),
    ] {
        fs::write(root.join(name(path)), text).unwrap();
    }
    for len in SIZES {
        fs::write(root.join(len.to_string()), noise(len)).unwrap();
    }
    symlink("../secret", root.join("out")).unwrap();
    symlink(dir.path().join("secret"), root.join("absolute")).unwrap();
    symlink("index.html", root.join("in")).unwrap();
    make_fifo(&root.join("fifo"));
    dir
}

fn http(engine: Engine, site: &TempDir) -> Command {
    let mut command = example("http", engine, site);
    command.args(["127.0.0.1:0", "root"]);
    command
}

fn get(path: impl std::fmt::Display) -> String {
    format!("GET /{path} HTTP/1.1\r\nHost: test\r\n\r\n")
}

/// Reads one response. Its head comes without the date, which must be the present.
fn response(input: &mut impl BufRead, with_body: bool) -> (String, Vec<u8>) {
    let (mut head, mut len, mut dated) = (String::new(), 0, false);
    while !head.ends_with("\r\n\r\n") {
        let mut line = String::new();
        assert_ne!(
            input.read_line(&mut line).unwrap(),
            0,
            "closed after {head:?}"
        );
        match line.trim_end().split_once(": ") {
            Some(("Date", date)) => {
                let age =
                    SystemTime::now().duration_since(httpdate::parse_http_date(date).unwrap());
                dated = age.unwrap() < PATIENCE;
                continue;
            }
            Some(("Content-Length", value)) if with_body => len = value.parse().unwrap(),
            _ => {}
        }
        head += &line;
    }
    assert!(dated);
    let mut body = vec![0; len];
    input.read_exact(&mut body).unwrap();
    (head, body)
}

fn fetch(mut client: &TcpStream, request: &str) -> (String, Vec<u8>) {
    client.write_all(request.as_bytes()).unwrap();
    response(&mut BufReader::new(client), true)
}

#[test]
fn serves_curl_files_of_every_size_on_one_connection() {
    let site = site();
    for engine in engines() {
        let server = Server::start(&mut http(engine, &site));
        SIZES
            .iter()
            .for_each(|len| chill(&site.path().join(format!("root/{len}"))));
        let urls = SIZES.map(|len| format!("http://{}/{len}", server.address));
        let mut curl = system("curl", &site);
        curl.args(["-qsSf", "--noproxy", "*", "-w", "%{stderr}%{num_connects}"]);
        let output = curl.args(urls).run();
        assert_eq!(output.stderr, b"1000000");
        assert!(output.printed() == SIZES.map(noise).concat());
    }
}

#[test]
fn answers_pipelined_requests_of_every_kind_in_order() {
    let site = site();
    let with = |field: &str| get("in").replace("\r\n\r\n", &format!("\r\n{field}\r\n\r\n"));
    let cases = [
        (
            get("index.html?a=/../%zz"),
            "200 OK\r\nContent-Length: 4\r\nContent-Type: text/html\r\n\r\n",
            "home",
        ),
        (
            get("%69ndex.html"),
            "200 OK\r\nContent-Length: 4\r\nContent-Type: text/html\r\n\r\n",
            "home",
        ),
        (get("a%20b%FF.txt"), "text/plain", "odd"),
        (get("in"), "application/octet-stream", "home"),
        (get(""), "text/html", "home"),
        (get("docs/"), "200", "docs"),
        (get("docs/../in"), "200", "home"),
        (
            get("/docs?x"),
            "Location: /docs/?x\r\n",
            "301 Moved Permanently\n",
        ),
        (
            get("4096").replace("GET", "HEAD"),
            "Content-Length: 4096",
            "",
        ),
        (get("gone").replace("GET", "HEAD"), "404", ""),
        (
            get("in").replace("GET /", "GET http://test/"),
            "200",
            "home",
        ),
        (
            get("in").replace("GET", "DELETE"),
            "Allow: GET, HEAD",
            "405 Method Not Allowed\n",
        ),
        (get("in").replace("\r\n", "\n"), "200", "home"),
        (
            with(&format!("Cookie: {}", "c".repeat(20_000))),
            "200",
            "home",
        ),
        (
            with("connection: Keep-Alive\r\nContent-Length: 0"),
            "200",
            "home",
        ),
        (
            with("Connection: keep-alive").replace("1.1", "1.0"),
            "Connection: keep-alive",
            "home",
        ),
        (get("fifo"), "403", "403 Forbidden\n"),
        (get("in%00"), "400", "400 Bad Request\n"),
        (get("in%2"), "400", "400 Bad Request\n"),
    ];
    let secret = site.path().join("secret").display().to_string();
    let outside = [
        "../secret",
        "%2e%2e%2fsecret",
        "docs/../../secret",
        "out",
        "absolute",
        &secret,
        &secret.replace('/', "%2f"),
    ];
    let cases = [
        &cases[..],
        &outside.map(|path| (get(path), "404", "404 Not Found\n")),
    ]
    .concat();
    // A plain request between each two goes back to the compound.
    let requests: String = cases
        .iter()
        .map(|case| case.0.clone() + &get("4096"))
        .collect();
    for engine in engines() {
        let replies = Server::start(&mut http(engine, &site)).exchange(requests.as_bytes());
        let mut replies = &*replies;
        for (request, in_head, expected) in &cases {
            let (head, body) = response(&mut replies, !request.starts_with("HEAD"));
            assert!(
                head.contains(in_head) && body == expected.as_bytes(),
                "{request:.99}{head}"
            );
            assert!(response(&mut replies, true).1 == noise(4096));
        }
        assert_eq!(replies, b"");
    }
}

#[test]
fn a_last_or_malformed_request_closes_only_its_own_connection() {
    let site = site();
    let with = |fields: &str| format!("GET /in HTTP/1.1\r\n{fields}\r\n\r\n");
    for engine in engines() {
        let server = Server::start(&mut http(engine, &site));
        let bystander = server.connect();
        for (request, status) in [
            ("GET /in HTTP/1.0\r\n\r\n".into(), "200"),
            (with("Host: a\r\nCONNECTION: x, Close"), "200"),
            (with("Host: a\r\ncontent-length: 32"), "200"),
            (with("Host: a\r\nTransfer-Encoding: chunked"), "200"),
            (with("Host: a\r\nContent-Length : 32"), "400"),
            (with("Host: a\r\nContent-Length: -1"), "400"),
            (with("Host: a\r\n folded: b"), "400"),
            (with("Host: a\r\nno colon"), "400"),
            (with("Host: a\r\nhost: b"), "400"),
            (with("Accept: */*"), "400"),
            (with(&format!("Host: {}", "a".repeat(40_000))), "431"),
            (get("a".repeat(40_000)), "414"),
            ("\x16\x03\x01\0\r\n\r\n".into(), "400"),
        ] {
            let mut client = BufReader::new(server.connect());
            client
                .get_mut()
                .write_all((request.clone() + &get("in")).as_bytes())
                .unwrap();
            let (head, _) = response(&mut client, true);
            assert!(
                head[9..].starts_with(status) && head.contains("close"),
                "{request:.99}{head}"
            );
            assert_eq!(client.read(&mut [0]).unwrap(), 0);
        }
        server.vanish_after(get(6_000_000).as_bytes());
        server.vanish_after(b"GET /in");
        assert_eq!(fetch(&bystander, &get("in")).1, b"home");
    }
}

#[test]
fn refuses_what_rfc_9112_calls_invalid() {
    let site = site();
    let with = |fields: &str| format!("GET /in HTTP/1.1\r\n{fields}\r\n\r\n");
    let beside_host = |fields: &str| with(&format!("Host: a\r\n{fields}"));
    let host = |host: &str| with(&format!("Host: {host}"));
    let line = |line: &str| format!("{line} HTTP/1.1\r\nHost: test\r\n\r\n");
    let chunked = beside_host("Transfer-Encoding: chunked");
    let mut cases = vec![
        (beside_host("Transfer-Encoding: gzip, chunked"), "501"),
        (beside_host("Transfer-Encoding: ,Chunked"), "200"),
        (chunked.replace("1.1", "1.0"), "400"),
        (beside_host("Content-Length: 1\r\nContent-Length: 1"), "200"),
        (beside_host("x_y.z: \ta\u{e9}"), "200"),
        (beside_host(&["a:"; 128].join("\r\n")), "431"),
        (line("OPTIONS *"), "405"),
        (line("CONNECT a:80"), "405"),
        (line("GET http://[::1]:80/in"), "200"),
    ];
    let valid_hosts = ["", "a:", "a.b-c:8080", "[::1]", "[::1]:80", "a%41~ ", "\ta"];
    cases.extend(valid_hosts.map(|name| (host(name), "200")));
    let hosts = [
        "a b", "a:b", "a:1:2", "a/b", "u@a", "[::1", "[a]", "::1", "a%4", "\u{e9}",
    ];
    cases.extend(hosts.map(|name| (host(name), "400")));
    let addresses = ":: 1:: ::: 1::2::3 :1::2 12345:: 1:2:3:4:5:6:7 1:2:3:4:5:6:7:f 1:2:3:4::5:6:7:8 \
                     ::1.2.3.4 ::f:1.2.3.255 1:2:3:4:5:6:1.2.3.4 ::1.2.3.256 ::01.2.3.4 1.2.3.4 1.2.3.4::";
    cases.extend(addresses.split(' ').map(|address| {
        let is_valid = address.parse::<Ipv6Addr>().is_ok();
        (
            host(&format!("[{address}]")),
            if is_valid { "200" } else { "400" },
        )
    }));
    let fields = [
        "Transfer-Encoding: gzip",
        "Transfer-Encoding:",
        "Transfer-Encoding: chunked, gzip",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 0",
        "Content-Length: 0\r\nContent-Length: 5",
        "Content-Length: 1, 2",
        "Host: a",
        "a b: c",
        "a(: c",
        "a: b\rContent-Length: 5",
        "a: b\0",
    ];
    cases.extend(fields.map(|fields| (beside_host(fields), "400")));
    let targets = [
        "/in?a\rb",
        "/in?\t",
        "/in?a#b",
        "*",
        "http:///in",
        "http://u@a/in",
    ];
    cases.extend(targets.map(|target| (line(&format!("GET {target}")), "400")));
    for engine in engines() {
        let server = Server::start(&mut http(engine, &site));
        for (request, status) in &cases {
            // The first request leaves the compound with fields that it knows.
            let replies = server.exchange((get("in") + request).as_bytes());
            let mut replies = &*replies;
            assert_eq!(response(&mut replies, true).1, b"home");
            let (head, _) = response(&mut replies, true);
            assert!(head[9..].starts_with(status), "{request:.99}{head}");
            assert!(*status != "400" || head.contains("close"), "{request}");
        }
    }
}

#[test]
fn takes_a_request_in_pieces_and_drops_the_silent() {
    let site = site();
    for engine in engines() {
        let server = Server::start(&mut http(engine, &site));
        let (mut client, request) = (server.connect(), get("in"));
        for len in [1, 10, request.len() - 1] {
            for piece in request.as_bytes().chunks(len) {
                client.write_all(piece).unwrap();
                std::thread::sleep(Duration::from_millis(3));
            }
            assert_eq!(fetch(&client, "").1, b"home");
        }
        let server = Server::start(http(engine, &site).arg("1"));
        let [mut silent, mut served, stuck] = ["", &request, "GET /in"].map(|sent| {
            let mut client = server.connect();
            client.write_all(sent.as_bytes()).unwrap();
            client
        });
        assert_eq!(fetch(&served, "").1, b"home");
        assert_eq!(fetch(&stuck, "").1, b"408 Request Timeout\n");
        assert_eq!(
            [
                silent.read(&mut [0]).unwrap(),
                served.read(&mut [0]).unwrap()
            ],
            [0, 0]
        );
    }
}

#[test]
fn survives_a_lack_of_fds() {
    let site = site();
    for engine in engines() {
        let server = Server::start(http(engine, &site).limit(Resource::Nofile, 32));
        let fds = server.fds();
        let crowd: Vec<_> = (0..40).map(|_| server.connect()).collect();
        wait_until("the fds run out", || server.fds() >= 32);
        drop(crowd);
        wait_until("the fds are closed", || server.fds() <= fds + 2);
        wait_until("it serves again", || {
            fetch(&server.connect(), &get("in")).1 == b"home"
        });
    }
}

#[test]
fn only_the_uring_engine_posts_completions_between_requests() {
    let site = site();
    for engine in engines() {
        let server = Server::start(&mut http(engine, &site));
        let (client, request, file) = (server.connect(), get(4096), noise(4096));
        assert!(fetch(&client, &request).1 == file);
        let before = server.completions();
        let requests = if engine == Engine::Kernel { 1000 } else { 50 };
        (0..requests).for_each(|_| assert!(fetch(&client, &request).1 == file));
        let posted = server.completions() - before;
        assert_eq!(posted > 0, engine == Engine::Uring, "{posted} CQEs");
    }
}

fn wrk(server: &Server) {
    let url = format!("http://{}/4096", server.address);
    let report = system("wrk", "/")
        .args([
            "-t1",
            "-c64",
            &format!("-d{}", size(5, 1)),
            "--timeout",
            "180",
            &url,
        ])
        .run();
    let report = String::from_utf8(report.printed()).unwrap();
    println!("{report}");
    assert!(
        report.contains(" requests in ")
            && !report.contains("Non-2xx")
            && !report.contains("errors")
    );
}

#[test]
fn holds_idle_and_busy_connections_in_the_default_locked_memory() {
    let site = site();
    for engine in engines() {
        let mut command = http(engine, &site);
        let server = Server::start(
            command
                .arg("3600")
                .unprivileged()
                .limit(Resource::Memlock, 8 << 20),
        );
        let (fds, count) = (server.fds(), size(10_000, 600));
        // Every second one has been served before it falls idle.
        let idle: Vec<_> = (0..count).map(|_| server.connect()).collect();
        idle.iter()
            .step_by(2)
            .for_each(|client| assert_eq!(fetch(client, &get("in")).1, b"home"));
        wrk(&server);
        idle.iter()
            .for_each(|client| assert_eq!(fetch(client, &get("in")).1, b"home"));
        drop(idle);
        // The kernel engine keeps an fd for each program that it has loaded.
        let programs = if engine == Engine::Kernel { 3 } else { 0 };
        wait_until("the fds are closed", || server.fds() <= fds + programs);

        let (fds, memory) = (server.fds(), server.memory());
        wrk(&server);
        wait_until("the fds are closed", || server.fds() == fds);
        println!(
            "{fds} fds; {memory} KiB before and {} KiB after",
            server.memory()
        );
        assert!(server.memory() <= memory + 1024);
    }
}
