//! ClickHouse in Docker, through testcontainers.

use std::{error::Error, sync::mpsc, thread, time::Duration};

use ontograph_warehouse::{Connection, Secret, Warehouse};
use testcontainers::{
    ContainerAsync, GenericImage, ImageExt, core::IntoContainerPort, runners::AsyncRunner,
};
use tokio::sync::oneshot;

const IMAGE: &str = "clickhouse/clickhouse-server";
const HTTP_PORT: u16 = 8123;
const USER: &str = "tester";
const READY_ATTEMPTS: u32 = 240;
const READY_PAUSE: Duration = Duration::from_millis(250);

/// Lives on a thread with its own runtime, since it outlasts the runtime of any one test.
pub(super) struct Container {
    pub connection: Connection,
    keeper: Option<(oneshot::Sender<()>, thread::JoinHandle<()>)>,
}

impl Container {
    pub fn start(tag: &str) -> Result<Self, String> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let (report, reported) = mpsc::channel();
        let (stop, stopped) = oneshot::channel();
        let tag = tag.to_owned();
        let keeper = thread::spawn(move || {
            runtime.block_on(async {
                match launch(&tag).await {
                    Ok((container, connection)) => {
                        let _ = report.send(Ok(connection));
                        let _ = stopped.await;
                        drop(container);
                    }
                    Err(error) => {
                        let _ = report.send(Err(format!("{error}; is Docker running?")));
                    }
                }
            });
        });
        let connection = reported.recv().map_err(|error| error.to_string())??;
        Ok(Self { connection, keeper: Some((stop, keeper)) })
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if let Some((stop, keeper)) = self.keeper.take() {
            drop(stop);
            let _ = keeper.join();
        }
    }
}

async fn launch(tag: &str) -> Result<(ContainerAsync<GenericImage>, Connection), Box<dyn Error>> {
    // Docker publishes the port on every interface.
    let password = format!("{:016x}", getrandom::u64().map_err(|error| error.to_string())?);
    let container = GenericImage::new(IMAGE, tag)
        .with_exposed_port(HTTP_PORT.tcp())
        .with_label("ontograph", "test")
        .with_env_var("CLICKHOUSE_USER", USER)
        .with_env_var("CLICKHOUSE_PASSWORD", &password)
        .with_env_var("CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT", "1")
        .start()
        .await?;
    let (host, port) =
        (container.get_host().await?, container.get_host_port_ipv4(HTTP_PORT).await?);
    let mut connection = Connection::new(format!("http://{host}:{port}"));
    connection.user = USER.to_owned();
    connection.password = Secret::new(password);

    let warehouse = Warehouse::connect(&connection)?;
    for _ in 1..READY_ATTEMPTS {
        if warehouse.version().await.is_ok() {
            break;
        }
        tokio::time::sleep(READY_PAUSE).await;
    }
    warehouse.version().await?;
    Ok((container, connection))
}
