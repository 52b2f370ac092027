//! Fetches `/` from `localhost` over rustls, trusting only the certificate in a file, such as the
//! one that the `tls_server` example writes.
//!
//! ```sh
//! cargo run --features tls-examples --example tls_client 8443 localhost.pem
//! ```

mod command_line;

use std::process::ExitCode;
use std::sync::Arc;

use futures_rustls::TlsConnector;
use futures_rustls::pki_types::CertificateDer;
use futures_rustls::pki_types::pem::PemObject;
use futures_rustls::rustls::crypto::ring;
use futures_rustls::rustls::{ClientConfig, RootCertStore};
use uvrs::net::TcpStream;
use uvrs::prelude::*;

fn main() -> ExitCode {
    command_line::run(async |arguments| {
        let (port, [path]) =
            command_line::port_and(arguments).ok_or("usage: tls_client PORT CERTIFICATE_FILE")?;
        let mut roots = RootCertStore::empty();
        let certificate = CertificateDer::from_pem_slice(&uvrs::fs::read(path).await?);
        roots.add(
            certificate.map_err(|error| format!("read a certificate in {path:?}: {error}"))?,
        )?;
        #[expect(deprecated, reason = "ring has no post-quantum keys; aws-lc-rs is slow to build")]
        let provider = Arc::new(ring::default_provider());
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let connector = TlsConnector::from(Arc::new(config));

        let stream = TcpStream::connect(("localhost", port)).await?;
        let mut stream = connector.connect("localhost".try_into()?, stream).await?;
        stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").await?;
        stream.flush().await?;
        uvrs::io::copy(stream, uvrs::io::stdout()?).await?;
        Ok(())
    })
}
