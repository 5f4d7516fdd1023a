//! The example `resp`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use cosy::Engine;
use rustix::process::Resource;

use crate::server::Server;
use crate::support::*;

const MIB: usize = 1 << 20;
const OK: &[u8] = b"+OK\r\n";
const NIL: &[u8] = b"$-1\r\n";
const FULL: &[u8] = b"-OOM the table is full\r\n";

fn start(engine: Engine) -> Server {
    Server::start(example("resp", engine, "/").arg("127.0.0.1:0"))
}

fn bulk(bytes: &[u8]) -> Vec<u8> {
    [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

fn array(words: &[&[u8]]) -> Vec<u8> {
    let mut bytes = format!("*{}\r\n", words.len()).into_bytes();
    words.iter().for_each(|word| bytes.append(&mut bulk(word)));
    bytes
}

#[track_caller]
fn ask(mut client: &TcpStream, request: &[u8], expected: &[u8]) {
    let mut reply = vec![0; expected.len()];
    client.write_all(request).unwrap();
    client.read_exact(&mut reply).unwrap();
    let start = &reply[..reply.len().min(400)];
    assert!(reply == expected, "got {}", start.escape_ascii());
}

fn line(mut client: &TcpStream, request: &[u8]) -> Vec<u8> {
    let mut line = Vec::new();
    client.write_all(request).unwrap();
    BufReader::new(client).read_until(b'\n', &mut line).unwrap();
    line
}

/// The replies are those of Redis 7.0.
const DIALOGUE: &[(&str, &str)] = &[
    ("PING\r\n", "+PONG"),
    ("\r\n \n*0\r\n*-1\r\npInG hi\n", "$2\r\nhi"),
    ("*2\r\n$4\r\nping\r\n$0\r\n\r\n", "$0\r\n"),
    ("get a\n", "$-1"),
    (
        "*3\r\n$3\r\nSeT\r\n$1\r\na\r\n$10\r\n0\r\n3\u{0}56789\r\n",
        "+OK",
    ),
    (
        "MGET a b a\n",
        "*3\r\n$10\r\n0\r\n3\u{0}56789\r\n$-1\r\n$10\r\n0\r\n3\u{0}56789",
    ),
    ("set '' \"\"\n", "+OK"),
    ("get \"\"\n", "$0\r\n"),
    ("del a b '' a\n", ":2"),
    ("ping a\"b \\x41\\xg\\n\\\"\"\n", "$8\r\nab Axg\n\""),
    ("ping 'a\\n\\'\"'\n", "$5\r\na\\n'\""),
    ("incr n\n", ":1"),
    ("set n -10\nincr n\nget n\n", "+OK\r\n:-9\r\n$2\r\n-9"),
    (
        "set n -9223372036854775808\nincr n\n",
        "+OK\r\n:-9223372036854775807",
    ),
    (
        "set n 9223372036854775806\nincr n\n",
        "+OK\r\n:9223372036854775807",
    ),
    ("incr n\n", "-ERR increment or decrement would overflow"),
    ("GET\n", "-ERR wrong number of arguments for 'get' command"),
    (
        "set a\n",
        "-ERR wrong number of arguments for 'set' command",
    ),
    ("del\n", "-ERR wrong number of arguments for 'del' command"),
    (
        "mget\n",
        "-ERR wrong number of arguments for 'mget' command",
    ),
    (
        "incr a b\n",
        "-ERR wrong number of arguments for 'incr' command",
    ),
    (
        "ping a b\n",
        "-ERR wrong number of arguments for 'ping' command",
    ),
    ("set a b c\n", "-ERR syntax error"),
    (
        "\"get\\x00\" a\n",
        "-ERR unknown command 'get', with args beginning with: 'a' ",
    ),
    (
        "\"a\\r\\n+b\" \"\\n\"\n",
        "-ERR unknown command 'a  +b', with args beginning with: ' ' ",
    ),
];

#[test]
fn answers_as_redis_does_however_the_bytes_arrive() {
    let requests: String = DIALOGUE.iter().map(|(request, _)| *request).collect();
    let replies: String = DIALOGUE
        .iter()
        .flat_map(|(_, reply)| [reply, "\r\n"])
        .collect();
    for engine in engines() {
        let server = start(engine);
        let mut client = server.connect();
        for (request, reply) in DIALOGUE {
            for byte in request.bytes() {
                client.write_all(&[byte]).unwrap();
                thread::sleep(Duration::from_micros(300));
            }
            ask(&client, b"", format!("{reply}\r\n").as_bytes());
        }
        let batch = format!("del n\n{requests}").repeat(100);
        assert!(
            server.exchange(batch.as_bytes()) == format!(":1\r\n{replies}").repeat(100).as_bytes()
        );

        let (long, cut) = ("x".repeat(500), "x".repeat(128));
        let unknown =
            format!("-ERR unknown command '{cut}', with args beginning with: '{cut}' \r\n");
        ask(
            &client,
            format!("{long} {long} {long}\n").as_bytes(),
            unknown.as_bytes(),
        );
        for text in [
            "",
            "-",
            "-0",
            "+1",
            "01",
            " 1",
            "1 ",
            "1.0",
            "9223372036854775808",
            &long,
        ] {
            let reply = b"+OK\r\n-ERR value is not an integer or out of range\r\n";
            ask(
                &client,
                format!("set n '{text}'\nincr n\n").as_bytes(),
                reply,
            );
        }
    }
}

#[test]
fn a_protocol_error_gets_a_reply_and_a_close() {
    let long = "x".repeat(200_000);
    for engine in engines() {
        let server = start(engine);
        for (request, fault) in [
            ("*x\r\n", "invalid multibulk length"),
            ("*01\r\n", "invalid multibulk length"),
            ("*2147483648\r\n", "invalid multibulk length"),
            ("*1\r\n$-1\r\n", "invalid bulk length"),
            ("*1\r\n$536870913\r\n", "invalid bulk length"),
            ("*1\r\n+a\r\n", "expected '$', got '+'"),
            ("*1\r\n\r\n", "expected '$', got ' '"),
            ("*1\r\n$3\r\nping\r\n", "expected CRLF after a bulk string"),
            ("ping \"a\n", "unbalanced quotes in request"),
            ("ping 'a'b\n", "unbalanced quotes in request"),
            (&long, "too big inline request"),
        ] {
            let mut client = server.connect();
            client
                .write_all(format!("ping\n{request}ping\n").as_bytes())
                .unwrap();
            let replies = std::io::read_to_string(client).unwrap();
            assert_eq!(
                replies,
                format!("+PONG\r\n-ERR Protocol error: {fault}\r\n")
            );
        }
    }
}

#[test]
fn holds_what_a_map_holds() {
    let mut random = fastrand::Rng::with_seed(1);
    // A cell has 108 bytes.
    let lens = [0, 1, 7, 8, 107, 108, 109, 216, 217, 3000];
    let mut keys = Vec::from(lens.map(noise));
    keys.extend((0..scaled(20_000)).map(|number| number.to_string().into_bytes()));
    let (mut map, mut requests, mut replies) = (HashMap::new(), Vec::new(), Vec::new());
    for _ in 0..3 * keys.len() {
        let among = if random.u8(..8) == 0 {
            lens.len()
        } else {
            keys.len()
        };
        let key = &*keys[random.usize(..among)];
        let (request, reply) = match random.u8(..4) {
            0 => (
                array(&[b"GET", key]),
                map.get(key).cloned().unwrap_or(NIL.into()),
            ),
            1 => {
                let count = u8::from(map.remove(key).is_some());
                (array(&[b"DEL", key]), format!(":{count}\r\n").into())
            }
            _ => {
                let mut value = vec![0; lens[random.usize(..lens.len())]];
                random.fill(&mut value);
                map.insert(key, bulk(&value));
                (array(&[b"SET", key, &value]), OK.into())
            }
        };
        requests.push(request);
        replies.push(reply);
    }
    let all = Vec::from_iter(
        [&b"MGET"[..]]
            .into_iter()
            .chain(keys.iter().map(|key| &**key)),
    );
    requests.push(array(&all));
    replies.push(format!("*{}\r\n", keys.len()).into());
    replies.extend(
        keys.iter()
            .map(|key| map.remove(&**key).unwrap_or(NIL.into())),
    );
    for engine in engines() {
        assert!(start(engine).exchange(&requests.concat()) == replies.concat());
    }
}

#[test]
fn takes_a_mebibyte_and_refuses_more_without_closing() {
    let (key, value, more) = (noise(MIB + 1), noise(MIB), noise(5 * MIB));
    let too_large = b"-ERR too large: the limits are 1 MiB for an argument and 3 MiB for all\r\n";
    for engine in engines() {
        let server = start(engine);
        let client = server.connect();
        ask(&client, b"get k\n", NIL);
        let memory = server.memory();
        ask(&client, &array(&[b"SET", &key[1..], &value]), OK);
        ask(&client, &array(&[b"SET", &key, b"v"]), too_large);
        ask(&client, &array(&[b"SET", &key[1..], &more]), too_large);
        ask(
            &client,
            &array(&[b"DEL", &key[1..], &value, &value, b""]),
            too_large,
        );
        ask(&client, &array(&[b"GET", &key[1..]]), &bulk(&value));
        ask(&client, &array(&[b"SET", b"k", &value]), OK);

        // The most words, and replies of every size up to the largest, fit in one heap.
        let mut words = vec![&b""[..]; 3 * MIB / 6 - 10];
        words[0] = b"GET";
        ask(
            &client,
            &array(&words),
            b"-ERR wrong number of arguments for 'get' command\r\n",
        );
        let mget = |count| format!("mget{}\n", " k".repeat(count)).into_bytes();
        for count in [3, 7, 15, 31] {
            ask(&client, &mget(count), &array(&vec![&*value; count]));
        }
        ask(
            &client,
            &mget(32),
            b"-ERR too large: the limit is 32 MiB for a reply\r\n",
        );

        // A silence gives the buffers back, but not in the middle of a command.
        ask(&client, b"ping\nping ", b"+PONG\r\n");
        thread::sleep(Duration::from_millis(1500));
        ask(&client, b"a\n", &bulk(b"a"));
        wait_until("the heap is gone", || server.memory() < memory + 8192);
        ask(&client, b"get k\n", &bulk(&value));
    }
}

#[test]
fn a_full_table_refuses_and_freed_room_serves_any_size() {
    let set = |key: String, len| array(&[b"SET", key.as_bytes(), &vec![b'v'; len]]);
    for engine in engines() {
        let server = start(engine);
        let client = server.connect();
        let fill = |len: usize| {
            let replies = (0..).map(|index| line(&client, &set(format!("{len}-{index}"), len)));
            let (count, last) = replies.enumerate().find(|(_, reply)| reply != OK).unwrap();
            assert_eq!(last, FULL);
            count
        };
        ask(&client, b"set small 1\n", OK);
        assert_eq!(fill(MIB), 53);
        let _ = [30_000, 1000, 1].map(fill);
        ask(&client, b"incr new\n", FULL);
        ask(&client, &set("small".into(), 200), FULL);
        ask(&client, b"incr small\n", b":2\r\n");

        // One value is deleted and one is replaced. Every second of those in their room then goes.
        ask(
            &client,
            format!("del {MIB}-0\nset {MIB}-7 ''\n").as_bytes(),
            b":1\r\n+OK\r\n",
        );
        assert_eq!(fill(10_000), 208);
        for index in (0..208).step_by(2) {
            ask(
                &client,
                format!("del 10000-{index}\n").as_bytes(),
                b":1\r\n",
            );
        }
        let value = noise(MIB);
        ask(&client, &array(&[b"SET", b"large", &value]), OK);
        ask(&client, b"get large\n", &bulk(&value));
        ask(&client, b"get 10000-1\n", &bulk(&[b'v'; 10_000]));
    }
}

#[test]
fn thirty_two_clients_lose_no_increment() {
    let each = scaled(1000);
    for engine in engines() {
        let server = start(engine);
        thread::scope(|scope| {
            for client in (0..32).map(|_| server.connect()) {
                scope.spawn(move || {
                    (0..each).for_each(|_| assert_eq!(line(&client, b"INCR n\r\n")[0], b':'))
                });
            }
        });
        assert_eq!(
            server.exchange(b"GET n\r\n"),
            bulk((32 * each).to_string().as_bytes())
        );
    }
}

#[test]
fn a_client_that_does_not_read_holds_nobody_up_and_gets_one_state() {
    let (old, new) = (noise(MIB), noise(MIB - 1));
    for engine in engines() {
        let server = start(engine);
        let (slow, other) = (server.connect(), server.connect());
        ask(&other, &array(&[b"SET", b"k", &old]), OK);
        ask(
            &slow,
            format!("mget{}\n", " k".repeat(15)).as_bytes(),
            b"*15\r\n",
        );
        server.vanish_after(&b"get k\n".repeat(50));
        server.vanish_after(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$5\r\nab");
        ask(&other, &array(&[b"SET", b"k", &new]), OK);
        ask(&other, b"get k\n", &bulk(&new));
        ask(&slow, b"", &bulk(&old).repeat(15));
    }
}

#[test]
fn idle_connections_are_cheap_and_leave_nothing_behind() {
    let count = size(10_000, 400);
    for engine in engines() {
        let server = start(engine);
        let first = server.connect();
        ask(&first, b"get k\n", NIL);
        let (fds, memory) = (server.fds(), server.memory());
        let clients = Vec::from_iter((0..count).map(|_| server.connect()));
        clients
            .iter()
            .for_each(|client| ask(client, b"get k\n", NIL));
        assert!(
            server.memory() < memory + 24 * count as u64,
            "from {memory} to {}",
            server.memory()
        );
        drop(clients);
        wait_until("the fds are closed", || server.fds() <= fds);
    }
}

#[test]
fn serves_redis_cli_and_redis_benchmark() {
    for engine in engines() {
        let server = start(engine);
        let tool = |name: &str, arguments: &str, input: &[u8]| {
            let mut tool = system(name, "/");
            tool.args(["-h", "127.0.0.1", "-p", &server.address.port().to_string()]);
            tool.args(arguments.split_whitespace())
                .feed(input)
                .printed()
        };
        let value = noise(MIB);
        assert_eq!(tool("redis-cli", "-x set large", &value), b"OK\n");
        assert!(tool("redis-cli", "get large", b"") == [&*value, b"\n"].concat());
        let session = tool(
            "redis-cli",
            "",
            b"ping\nset a 41\nincr a\nmget a b\ndel a\n",
        );
        assert_eq!(session, b"PONG\nOK\n42\n42\n\n1\n");
        for options in ["-P 1", "-P 16 -d 1000"] {
            let arguments = format!("--csv -c 8 -n 640 -t ping,set,get,incr {options}");
            let table = String::from_utf8(tool("redis-benchmark", &arguments, b"")).unwrap();
            let tests = Vec::from_iter(table.lines().filter_map(|row| row.split('"').nth(1)));
            assert_eq!(
                tests,
                ["test", "PING_INLINE", "PING_MBULK", "SET", "GET", "INCR"]
            );
        }
        assert_eq!(
            tool("redis-cli", "get counter:__rand_int__", b""),
            b"1280\n"
        );
    }
}

#[test]
fn leaves_the_kernel_engine_if_the_table_cannot_be_locked() {
    for engine in engines() {
        let mut command = example("resp", engine, "/");
        command
            .arg("127.0.0.1:0")
            .limit(Resource::Memlock, 8 << 20)
            .unprivileged();
        let mut said = format!("resp: on the {engine} engine\n");
        if engine == Engine::Kernel {
            let need = "resp: the kernel engine needs `ulimit -l 262144`";
            command.run().failed_with(need);
            command.env_remove("COSY_ENGINE");
            said = format!("{need}\nresp: on the uring engine\n");
        }
        let server = Server::start(&mut command);
        assert_eq!(server.exchange(b"incr n\n"), b":1\r\n");
        assert_eq!(server.stop(), said);
    }
}
