//! Tasks that echo over TCP get all their bytes back, however often a read is given up and retried.

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use futures_lite::future::try_zip;
use futures_lite::{AsyncReadExt, AsyncWriteExt};
use uvrs::Buffer;
use uvrs::net::{TcpListener, TcpStream};
use uvrs::sim::Fault;
use uvrs::time::{sleep, timeout};

use crate::noise::pattern;
use crate::world::{Action, World};

pub const ACTIONS: &[Action] = &[exchange];

fn exchange(world: &Rc<World>) {
    let (pending, own) = (world.request(), world.clone());
    world.lp.spawn(async move {
        let outcome = serve_and_call(&own).await;
        pending.complete(("exchanged", outcome.is_ok()), |world| {
            let causes = [Fault::Reset, Fault::OutOfDescriptors, Fault::OutOfWatches];
            assert!(outcome.is_ok() || causes.iter().any(|&it| world.suffers(it)), "{outcome:?}");
        });
    });
}

fn moment(world: &World) -> Duration {
    Duration::from_micros(1 + world.magnitude(12))
}

async fn serve_and_call(world: &Rc<World>) -> io::Result<()> {
    let listener = TcpListener::bind("10.3.0.1:0").await?;
    let client = uvrs::spawn(call(world.clone(), listener.local_addr()?));
    let server = uvrs::spawn(async move { while echo(&listener).await.is_err() {} });
    if world.one_in(5) {
        sleep(moment(world)).await;
        client.abort();
    }
    let outcome = client.await;
    server.abort();
    match outcome {
        Err(uvrs::task::JoinError::Panicked(payload)) => std::panic::resume_unwind(payload),
        outcome => outcome.unwrap_or(Ok(())),
    }
}

async fn echo(listener: &TcpListener) -> io::Result<()> {
    let (reader, mut writer) = listener.accept().await?.into_split();
    uvrs::io::copy(reader, &mut writer).await?;
    writer.close().await
}

async fn call(world: Rc<World>, server: SocketAddr) -> io::Result<()> {
    let stream = TcpStream::connect(server).await?;
    stream.handle().set_buffer_size(Buffer::Receive, 300 + world.magnitude(12) as usize)?;
    let (mut reader, mut writer) = stream.into_split();
    let sent = pattern(world.number(0..1000), 0, world.magnitude(15) as usize);
    let write = async {
        for chunk in sent.chunks(200 + world.magnitude(14) as usize) {
            writer.write_all(chunk).await?;
            if world.one_in(4) {
                uvrs::task::spawn_blocking(|| {}).await?;
            }
        }
        writer.close().await
    };
    let read = async {
        let (mut rest, mut buffer) = (sent, vec![0; 200 + world.magnitude(13) as usize]);
        let mut patience = moment(&world);
        loop {
            match timeout(patience, reader.read(&mut buffer)).await {
                Err(_) => patience *= 2,
                Ok(Ok(0)) if rest.is_empty() => return Ok(()),
                Ok(Ok(0)) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(count) => rest = rest.strip_prefix(&buffer[..count?]).expect("wrong bytes"),
            }
            assert!(patience < Duration::from_secs(3600), "the echo has stalled");
        }
    };
    try_zip(write, read).await.map(drop)
}
