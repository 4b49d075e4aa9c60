use ontograph_warehouse::{Engine, EngineOptions, host_engine_if_asked};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    host_engine_if_asked();
    if !std::env::args().skip(1).eq(["engine", "serve"]) {
        return Err("usage: ontograph engine serve".into());
    }
    let options = EngineOptions::new(std::env::current_exe()?);
    let engine = Engine::start(EngineOptions { data_dir: Some(".ontograph".into()), ..options })?;
    let connection = engine.connection();
    println!("{} {} {}", connection.url, connection.user, engine.password_file().display());
    loop {
        std::thread::park();
    }
}
