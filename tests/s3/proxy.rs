//! A proxy in front of the server that injects faults.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

pub enum Fault {
    None,
    /// Respond with this status, without forwarding the request.
    Status(u16),
    /// Drop the connection after the first full buffer of the response.
    TruncateResponse,
}

/// Starts a proxy that passes the first line of each request to `choose_fault`, and returns its URL.
pub fn start(choose_fault: impl Fn(&str) -> Fault + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let choose_fault = Arc::new(choose_fault);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let choose_fault = Arc::clone(&choose_fault);
            thread::spawn(move || forward_requests(client, &*choose_fault));
        }
    });
    url
}

fn forward_requests(mut client: TcpStream, choose_fault: &dyn Fn(&str) -> Fault) -> io::Result<()> {
    let mut server = TcpStream::connect(&crate::bucket::get_endpoint()["http://".len()..])?;
    let should_truncate = Arc::new(AtomicBool::new(false));
    let from = server.try_clone()?;
    let to = client.try_clone()?;
    let flag = Arc::clone(&should_truncate);
    thread::spawn(move || forward_responses(from, to, &flag));

    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = client.read(&mut buffer)? {
        // The client waits for each response, so each request starts a new read.
        let start = String::from_utf8_lossy(&buffer[..count.min(500)]);
        match start
            .split_once(" HTTP/1.1\r\n")
            .map_or(Fault::None, |(line, _)| choose_fault(line))
        {
            Fault::None => {}
            Fault::TruncateResponse => should_truncate.store(true, Ordering::SeqCst),
            Fault::Status(status) => {
                write!(
                    client,
                    "HTTP/1.1 {status} No\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
                )?;
                io::copy(&mut client, &mut io::sink())?;
                break;
            }
        }
        server.write_all(&buffer[..count])?;
    }
    server.shutdown(Shutdown::Both)
}

fn forward_responses(
    mut server: TcpStream,
    mut client: TcpStream,
    should_truncate: &AtomicBool,
) -> io::Result<()> {
    let mut buffer = [0; 8 << 10];
    while let count @ 1.. = server.read(&mut buffer)? {
        client.write_all(&buffer[..count])?;
        if should_truncate.load(Ordering::SeqCst) && count == buffer.len() {
            break;
        }
    }
    client.shutdown(Shutdown::Both)
}
