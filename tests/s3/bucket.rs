//! A bucket for one test, accessed with curl so that the assertions do not depend on our client.

use std::io::Write;
use std::process::Command;

/// The server's URL. Panics unless the environment is the one that `tests/s3/run` sets.
pub fn get_endpoint() -> String {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let endpoint = variable("AWS_ENDPOINT_URL");
    let is_local = endpoint.starts_with("http://127.0.0.1:")
        && variable("AWS_ACCESS_KEY_ID") == "test-key"
        && variable("AWS_EC2_METADATA_DISABLED") == "true";
    assert!(is_local, "`tests/s3/run` starts these tests");
    endpoint
}

pub struct Bucket(&'static str);

impl Bucket {
    pub fn new(name: &'static str) -> Self {
        let bucket = Self(name);
        bucket.put("", "");
        bucket
    }

    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.0)
    }

    pub fn put(&self, key: &str, contents: impl AsRef<[u8]>) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(contents.as_ref()).unwrap();
        let body = format!("@{}", file.path().display());
        self.send_request(key, &["--request", "PUT", "--data-binary", &body]);
    }

    pub fn get(&self, key: &str) -> String {
        self.send_request(key, &[])
    }

    pub fn get_headers(&self, key: &str) -> String {
        self.send_request(key, &["--head"])
    }

    /// The first thousand keys that start with `prefix`, with the prefix removed.
    pub fn list_keys(&self, prefix: &str) -> Vec<String> {
        let listing = self.get("?list-type=2");
        let keys = listing
            .split("<Key>")
            .filter_map(|element| element.split_once("</Key>"));
        Vec::from_iter(keys.filter_map(|(key, _)| Some(key.strip_prefix(prefix)?.into())))
    }

    /// No other test may use `prefix`: some releases of MinIO list the uploads of every bucket.
    #[track_caller]
    pub fn assert_no_open_uploads(&self, prefix: &str) {
        let listing = self.get("?uploads=");
        assert!(!listing.contains(&format!("<Key>{prefix}")), "{listing}");
    }

    fn send_request(&self, key: &str, arguments: &[&str]) -> String {
        let url = format!("{}/{}/{key}", get_endpoint(), self.0);
        let output = Command::new(std::env::var_os("S3_TEST_CURL").unwrap())
            .args([
                "--silent",
                "--fail-with-body",
                "--aws-sigv4",
                "aws:amz:us-east-1:s3",
            ])
            .args(["--user", "test-key:test-secret"])
            .args(arguments)
            .arg(url)
            .output()
            .unwrap();
        let body = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{key}: {body}");
        body
    }
}
