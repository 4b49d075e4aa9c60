//! An HTTP proxy on the loopback address, in which a test decides what becomes of each statement.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ontograph_warehouse::Connection;

/// Only a test that has already failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Proxy {
    connection: Connection,
    address: SocketAddr,
    is_closed: Arc<AtomicBool>,
    listening: Option<JoinHandle<Vec<JoinHandle<()>>>>,
}

pub struct Request {
    upstream: String,
    /// The request line, and the headers that say nothing of the body or the connection.
    head: String,
    body: Vec<u8>,
}

/// What the client gets before its connection is closed.
pub struct Answer(Vec<u8>);

impl Proxy {
    /// `handle` runs on a thread for each statement, and may block.
    pub fn new(
        server: &Connection,
        handle: impl Fn(Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, mut url) =
            (listener.local_addr().unwrap(), url::Url::parse(&server.url).unwrap());
        let upstream = address_of(server);
        url.set_ip_host(address.ip()).unwrap();
        url.set_port(Some(address.port())).unwrap();

        let (handle, is_closed) = (Arc::new(handle), Arc::new(AtomicBool::new(false)));
        let closed = is_closed.clone();
        let serve = move |mut client: TcpStream| {
            let (handle, upstream) = (handle.clone(), upstream.clone());
            thread::spawn(move || {
                // A client may open a connection and never use it.
                let _ = client.set_read_timeout(Some(PATIENCE));
                if let Ok(request) = Request::read(&client, upstream) {
                    let _ = client.write_all(&handle(request).0);
                }
            })
        };
        let listening = thread::spawn(move || {
            let clients = listener.incoming().take_while(|_| !closed.load(Ordering::SeqCst));
            let mut serving: Vec<JoinHandle<()>> = Vec::new();
            for client in clients.flatten() {
                // A thread keeps its stack for as long as its handle lives.
                serving.retain(|it| !it.is_finished());
                serving.push(serve(client));
            }
            serving
        });
        let connection = Connection { url: url.into(), ..server.clone() };
        Self { connection, address, is_closed, listening: Some(listening) }
    }

    /// It gives up on a request after 1.5 s of silence, and counts those.
    pub fn impatient(server: &Connection, giving_up: fn() -> Answer) -> (Self, Arc<AtomicU32>) {
        let cuts = Arc::new(AtomicU32::new(0));
        let counted = cuts.clone();
        let proxy = Self::new(server, move |request| {
            request.exchange(Some(Duration::from_millis(1500))).unwrap_or_else(|_| {
                counted.fetch_add(1, Ordering::SeqCst);
                giving_up()
            })
        });
        (proxy, cuts)
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
        drop(self.listening.take().map(JoinHandle::join));
    }
}

impl Request {
    fn read(client: &TcpStream, upstream: String) -> io::Result<Self> {
        let mut client = BufReader::new(client);
        let (mut head, mut length, mut is_chunked) = (String::new(), 0, false);
        loop {
            let line = read_line(&mut client)?;
            match line.to_lowercase().split_once(": ") {
                _ if line.is_empty() => break,
                Some(("content-length", value)) => length = value.parse().unwrap(),
                Some(("transfer-encoding", _)) => is_chunked = true,
                Some(("connection", _)) => {}
                _ => head += &format!("{line}\r\n"),
            }
        }
        let mut body = vec![0; length];
        client.read_exact(&mut body)?;
        while is_chunked {
            let mut chunk = vec![0; usize::from_str_radix(&read_line(&mut client)?, 16).unwrap()];
            client.read_exact(&mut chunk)?;
            read_line(&mut client)?;
            is_chunked = !chunk.is_empty();
            body.extend(chunk);
        }
        Ok(Self { upstream, head, body })
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let (_, query) = self.head.split(' ').nth(1)?.split_once('?')?;
        let mut pairs = url::form_urlencoded::parse(query.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    /// Without the data of an upload.
    pub fn sql(&self) -> String {
        self.parameter("query").unwrap_or_else(|| String::from_utf8_lossy(&self.body).into())
    }

    /// Whether it is an `INSERT … SELECT` into a table whose name holds `table`.
    pub fn fills(&self, table: &str) -> bool {
        let sql = self.sql();
        let target = sql.strip_prefix("INSERT INTO ").and_then(|it| it.split_whitespace().next());
        self.parameter("query").is_none() && target.is_some_and(|it| it.contains(table))
    }

    /// Adds a condition to an insert, which ends in the lease's.
    pub fn only_where(mut self, condition: &str) -> Self {
        assert!(self.fills("") && self.sql().ends_with(") = 0"), "not fenced: {}", self.sql());
        self.body.extend(format!(" AND {condition}").bytes());
        self
    }

    pub fn to(self, server: &Connection) -> Self {
        Self { upstream: address_of(server), ..self }
    }

    /// Keeps only these of its URL's parameters.
    pub fn keeping(mut self, is_kept: impl Fn(&str) -> bool) -> Self {
        let target = self.head.split(' ').nth(1).unwrap();
        let (path, query) = target.split_once('?').unwrap();
        let kept = query.split('&').filter(|pair| is_kept(pair.split('=').next().unwrap()));
        let kept = format!("{path}?{}", kept.collect::<Vec<_>>().join("&"));
        self.head = self.head.replacen(target, &kept, 1);
        self
    }

    /// Adds a parameter to its URL, after the client's own.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        let pair =
            url::form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish();
        self.head = self.head.replacen(" HTTP/1.1", &format!("&{pair} HTTP/1.1"), 1);
        self
    }

    /// Of its request line and its body, in bytes.
    pub fn sizes(&self) -> (usize, usize) {
        (self.head.lines().next().unwrap().len(), self.body.len())
    }

    /// Lets the server run it to its end.
    pub fn forward(self) -> Answer {
        self.exchange(None).unwrap_or(Answer::LOST)
    }

    fn exchange(self, silence: Option<Duration>) -> io::Result<Answer> {
        let mut server = TcpStream::connect(&self.upstream)?;
        server.set_read_timeout(silence)?;
        let (head, length) = (&self.head, self.body.len());
        let head = format!("{head}Connection: close\r\nContent-Length: {length}\r\n\r\n");
        server.write_all(&[head.as_bytes(), &self.body].concat())?;
        let mut answer = Vec::new();
        server.read_to_end(&mut answer).map(|_| Answer(answer))
    }
}

fn address_of(server: &Connection) -> String {
    let url = url::Url::parse(&server.url).unwrap();
    format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(80))
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    line.strip_suffix("\r\n").map(Into::into).ok_or(io::ErrorKind::UnexpectedEof.into())
}

impl Answer {
    pub const LOST: Self = Self(Vec::new());

    /// What a server sends for a statement that returns nothing.
    pub fn done() -> Self {
        Self::rows("")
    }

    pub fn rows(text: &str) -> Self {
        let summary = "X-ClickHouse-Summary: {\"written_rows\":\"0\"}";
        let head = format!("Connection: close\r\n{summary}\r\nContent-Length: {}", text.len());
        Self(format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n{text}").into())
    }

    /// What a proxy sends in the server's place.
    pub fn page(status: u16, text: &str) -> Self {
        let head = format!("Connection: close\r\nContent-Length: {}", text.len());
        Self(format!("HTTP/1.1 {status} \r\n{head}\r\n\r\n{text}").into())
    }

    pub fn error(code: u32) -> Self {
        let text = exception(code);
        let head = format!("X-ClickHouse-Exception-Code: {code}\r\nContent-Length: {}", text.len());
        Self(format!("HTTP/1.1 500 Error\r\nConnection: close\r\n{head}\r\n\r\n{text}").into())
    }

    /// What a server sends when a statement fails after its headers have gone out.
    pub fn late_error(code: u32) -> Self {
        let (tag, text) = ("abcdefghijklmnop", exception(code));
        let frame = "\r\n__exception__\r\n";
        let body = format!("{frame}{tag}\r\n{text}{} {tag}{frame}", text.len());
        let head = format!(
            "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\
             X-ClickHouse-Exception-Tag: {tag}\r\nX-ClickHouse-Summary: {{\"written_rows\":\"0\"}}"
        );
        Self(format!("{head}\r\n\r\n{:x}\r\n{body}\r\n", body.len()).into())
    }

    pub fn is_success(&self) -> bool {
        self.0.starts_with(b"HTTP/1.1 200")
    }
}

fn exception(code: u32) -> String {
    format!("Code: {code}. DB::Exception: Injected. (INJECTED) (version 1.1.1.1)\n")
}

/// Holds statements back until the test lets them go.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Default)]
struct GateState {
    is_reached: bool,
    is_open: bool,
}

impl Gate {
    /// The first statement that `is_first` picks waits at the gate, and so does each later one.
    pub fn before(
        server: &Connection,
        is_first: impl Fn(&Request) -> bool + Send + Sync + 'static,
    ) -> (Self, Proxy) {
        let gate = Self::default();
        let own = gate.clone();
        let proxy = Proxy::new(server, move |request| {
            if own.change(|state| state.is_reached |= is_first(&request)) {
                own.wait(|state| state.is_open);
            }
            request.forward()
        });
        (gate, proxy)
    }

    pub fn wait_until_reached(&self) {
        self.wait(|state| state.is_reached);
    }

    pub fn open(&self) {
        self.change(|state| state.is_open = true);
    }

    /// Returns whether the gate has been reached.
    fn change(&self, change: impl FnOnce(&mut GateState)) -> bool {
        let mut state = self.0.0.lock().unwrap();
        change(&mut state);
        self.0.1.notify_all();
        state.is_reached
    }

    fn wait(&self, is_so: impl Fn(&GateState) -> bool) {
        let waited =
            self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), PATIENCE, |it| !is_so(it));
        assert!(!waited.unwrap().1.timed_out(), "nothing happened at the gate");
    }
}
