//! The download, against a local server and without npm.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::Mutex;

use super::release::Pin;
use super::*;

const LIBRARY: &[u8] = b"the bytes of a library";

fn archive(name: &str, content: &[u8]) -> Vec<u8> {
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut builder = tar::Builder::new(gzip);
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    builder.append_data(&mut header, name, content).unwrap();
    builder.into_inner().unwrap().finish().unwrap()
}

fn response(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    [head.as_bytes(), body].concat()
}

fn whole(body: &[u8]) -> Vec<u8> {
    response("200 OK", body.len(), body)
}

/// A release whose server gives these answers, one to each request, and then no more.
fn release(answers: Vec<Vec<u8>>) -> Release {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/libchdb.tar.gz", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(&answer).unwrap();
        }
    });
    let pin = Pin {
        archive_bytes: 0,
        library_bytes: LIBRARY.len() as u64,
        library_sha256: hex::encode(Sha256::digest(LIBRARY)),
    };
    let npm = "/nonexistent/npm".into();
    Release { name: String::new(), npm, package: String::new(), url, pin }
}

#[test]
fn racing_processes_share_one_download() {
    let (folder, body) = (tempfile::tempdir().unwrap(), archive("lib/libchdb.so", LIBRARY));
    let release = release(vec![whole(&body)]);
    let events = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let listener = |event| events.lock().unwrap().push(event);
                let library = cached(&release, folder.path(), &listener).unwrap();
                assert_eq!(fs::read(library).unwrap(), LIBRARY);
            });
        }
    });
    let (events, size) = (events.into_inner().unwrap(), body.len() as u64);
    assert!(events.contains(&FetchProgress::Downloading { done: size, total: Some(size) }));
    assert_eq!(events.iter().filter(|&&event| event == FetchProgress::Finished).count(), 1);
}

#[test]
fn a_bad_download_is_not_cached_and_the_next_try_succeeds() {
    let good = archive("libchdb.so", LIBRARY);
    for (answer, cause) in [
        (whole(&archive("libchdb.so", b"the bytes of a forgery")), "its SHA-256 is"),
        (whole(&archive("README", LIBRARY)), "holds no libchdb.so"),
        (whole(b"<html>a proxy's page</html>"), "unpacking"),
        (response("404 Not Found", 0, b""), "404"),
        (response("200 OK", good.len(), &good[..20]), "libchdb.tar.gz"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let release = release(vec![answer, whole(&good)]);
        let message = cached(&release, folder.path(), &|_| ()).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("ONTOGRAPH_LIBCHDB"), "{message}");
        assert!(!folder.path().join(FILE_NAME).exists() && !folder.path().join("partial").exists());
        assert_eq!(fs::read(cached(&release, folder.path(), &|_| ()).unwrap()).unwrap(), LIBRARY);
    }
}

#[test]
fn a_cached_library_of_the_wrong_size_is_fetched_again() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(FILE_NAME), &LIBRARY[..5]).unwrap();
    let release = release(vec![whole(&archive("libchdb.so", LIBRARY))]);
    assert_eq!(fs::read(cached(&release, folder.path(), &|_| ()).unwrap()).unwrap(), LIBRARY);
}

#[test]
fn nothing_is_fetched_for_a_platform_without_a_pinned_hash() {
    assert!(Release::for_platform("linux", "x86_64").is_ok());
    for (os, architecture) in [("linux", "aarch64"), ("macos", "x86_64"), ("macos", "aarch64")] {
        let message = Release::for_platform(os, architecture).err().unwrap().to_string();
        for words in [&format!("{os} on {architecture}"), "--url", "ONTOGRAPH_LIBCHDB"] {
            assert!(message.contains(words), "{message}");
        }
    }
}
