//! HTTPS, through a TLS listener in front of the shared ClickHouse.

use std::path::PathBuf;
use std::sync::Arc;

use ontograph_warehouse::Connection;
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::rig::{Rights, items};
use crate::support::{self, Outcome, Sandbox, assert_mentions, repository};

/// `renew.sh` makes them.
fn fixture(name: &str) -> PathBuf {
    repository("crates/cli/tests/suite/https").join(name)
}

/// The address of a listener that shows this certificate. It ends with the test's runtime.
async fn listen(certificate: &str) -> String {
    let chain = vec![CertificateDer::from_pem_file(fixture(certificate)).unwrap()];
    let key = PrivateKeyDer::from_pem_file(fixture("server.key")).unwrap();
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let server = url::Url::parse(&support::connection().url).unwrap();
    let server = server.socket_addrs(|| None).unwrap()[0];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            client.set_nodelay(true).unwrap();
            let handshake = acceptor.accept(client);
            tokio::spawn(async move {
                let (mut client, mut server) =
                    (handshake.await?, TcpStream::connect(server).await?);
                server.set_nodelay(true)?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await
            });
        }
    });
    address
}

fn ask(url: &str, ca_file: Option<&str>) -> Outcome {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["sql", "SELECT 6 * 7", "--url", url]);
    // In place of the system's own, which a machine may lack.
    command.env("SSL_CERT_FILE", fixture("other-ca.pem")).env_remove("SSL_CERT_DIR");
    command.envs(ca_file.map(|name| ("ONTOGRAPH_CA_FILE", fixture(name))));
    support::run(&mut command)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_private_ca_carries_a_load_and_a_run() {
    let world = items::world(Rights::All).await;
    let secure = Connection { url: listen("server.pem").await, ..support::connection() };
    // Several authorities may share the file.
    let bundle = ["other-ca.pem", "ca.pem"].map(|name| std::fs::read(fixture(name)).unwrap());
    world.sandbox.write("trusted.pem", bundle.concat());
    world.sandbox.write("ontograph.yaml", "ca_file: trusted.pem");
    world.sandbox.write("items.csv", "id,name,parent_id\n1,root,\n2,leaf,1\n");
    for call in [["load", "items.csv"].as_slice(), &["index"]] {
        support::run(&mut world.command_through(&secure, call)).success();
    }
    assert_eq!(items::graph(&world).await, "1:root 2:leaf 2>1");
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_right_ca_and_the_right_name_are_trusted() {
    let url = listen("server.pem").await;
    assert_mentions(ask(&url, Some("ca.pem")).success(), &["42"]);
    for ca_file in [None, Some("other-ca.pem")] {
        assert_mentions(ask(&url, ca_file).failure(1), &[&url, "not signed by", "--ca-file"]);
    }
    assert_mentions(ask(&url, Some("server.key")).failure(1), &["server.key holds none"]);
    assert_mentions(ask(&url, Some("absent.pem")).failure(1), &["absent.pem", "--ca-file"]);

    let misnamed = ask(&listen("other-name.pem").await, Some("ca.pem")).failure(1);
    assert_mentions(misnamed, &["clickhouse.invalid", "a host name that"]);
    let own = ask(&listen("self-signed.pem").await, Some("self-signed.pem")).failure(1);
    assert_mentions(own, &["CA:FALSE"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_scheme_is_named() {
    let (plain, secure) = (support::connection().url, listen("server.pem").await);
    assert_mentions(ask(&plain.replace("http:", "https:"), Some("ca.pem")).failure(1), &["HTTPS"]);
    assert_mentions(ask(&secure.replace("https:", "http:"), None).failure(1), &["scheme"]);

    let unencrypted = ask(&plain, Some("ca.pem"));
    assert_mentions(&unencrypted.stderr, &["--ca-file", "not encrypted"]);
    unencrypted.success();
}
