//! A server on loopback that implements EMR's protocol, with responses that the test supplies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

type Handler<'a> = &'a mut dyn FnMut(&str, Value) -> Value;

/// Returns the URL of the server. `handler` receives each request's operation and body.
pub fn start_server(mut handler: impl FnMut(&str, Value) -> Value + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        listener
            .incoming()
            .try_for_each(|client| serve_request(&client?, &mut handler))
    });
    url
}

fn serve_request(mut client: &TcpStream, handler: Handler<'_>) -> io::Result<()> {
    let mut request = BufReader::new(client);
    let mut headers = String::new();
    while request.read_line(&mut headers)? > "\r\n".len() {}
    let get_header = |name| {
        headers
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .expect(&headers)
    };
    let length = get_header("Content-Length: ").parse().unwrap();
    let body = serde_json::from_reader(request.take(length))?;
    let body = handler(get_header("X-Amz-Target: ElasticMapReduce."), body).to_string();
    let length = body.len();
    write!(
        client,
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}
