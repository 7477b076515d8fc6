//! Credentials and endpoints from the environment and from profiles.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::bucket::{Bucket, get_endpoint};
use crate::proxy::{self, Fault};
use crate::{create_copy_command, run_command};

const CONFIG: &str = "
[default]
region = us-east-1

# A comment = no setting
[profile  by-process]
credential_process = aws print

[profile expiring]
credential_process = aws print-expired

[profile by-role]
role_arn = arn:aws:iam::000000000000:role/test
source_profile = wrong

[profile broken]
credential_process = echo 'the token has expired' >&2; false

[profile keyless]
region = us-east-1
";

const CREDENTIALS: &str = "[default]\r
aws_access_key_id = test-key\r
aws_secret_access_key=test-secret\r
[wrong]\r
aws_access_key_id = test-key\r
aws_secret_access_key = another-secret\r
";

/// A mock of the `aws` command. The first call of `print-expired` prints an invalid, expired key.
const AWS_MOCK: &str = r#"#!/bin/sh
if [ "$*" = print-expired ] && mkdir "$HOME/called"; then
    echo '{"Version": 1, "AccessKeyId": "old", "SecretAccessKey": "old", "Expiration": "2000-01-01T00:00:00Z"}'
    exit
fi
case "$*" in
print* | "configure export-credentials --format process --profile by-role")
    echo '{"Version": 1, "AccessKeyId": "test-key", "SecretAccessKey": "test-secret"}'
esac
"#;

/// A bucket with an input, and a home directory with `~/.aws`.
struct Fixture {
    bucket: Bucket,
    home: TempDir,
}

impl Fixture {
    fn new(bucket_name: &'static str, config: &str) -> Self {
        let bucket = Bucket::new(bucket_name);
        bucket.put("in", "line\n");
        let home = tempfile::tempdir().unwrap();
        let directory = home.path().join(".aws");
        fs::create_dir(&directory).unwrap();
        for (name, text) in [
            ("config", config),
            ("credentials", CREDENTIALS),
            ("aws", AWS_MOCK),
        ] {
            fs::write(directory.join(name), text).unwrap();
            fs::set_permissions(directory.join(name), fs::Permissions::from_mode(0o700)).unwrap();
        }
        Self { bucket, home }
    }

    fn create_command(&self, profile: &str) -> Command {
        let mut command = create_copy_command(&self.bucket.url("in"), &self.bucket.url("out"));
        command
            .env_remove("AWS_CONFIG_FILE")
            .env_remove("AWS_SHARED_CREDENTIALS_FILE")
            .env("HOME", self.home.path())
            .env("PATH", format!("{}/.aws:/bin", self.home.path().display()))
            // Even if the metadata service were not disabled, requests would stay on loopback.
            .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", get_endpoint())
            .env("AWS_PROFILE", profile)
            .env("COPY_OVERWRITE", "1");
        command
    }

    fn create_command_without_environment_keys(&self, profile: &str) -> Command {
        let mut command = self.create_command(profile);
        command
            .env_remove("AWS_ACCESS_KEY_ID")
            .env("AWS_SECRET_ACCESS_KEY", "");
        command
    }
}

#[test]
fn credentials_come_from_environment_or_else_profile() {
    let fixture = Fixture::new("profiles", CONFIG);
    let run_with_profile =
        |profile| run_command(&mut fixture.create_command_without_environment_keys(profile));

    run_command(&mut fixture.create_command("wrong")).unwrap();
    for profile in ["", "by-process", "expiring", "by-role"] {
        run_with_profile(profile).unwrap();
    }
    for (profile, cause) in [
        ("wrong", "403"),
        ("broken", "has expired"),
        ("absent", "no profile `absent`"),
        ("keyless", "no AWS credentials"),
    ] {
        let error = run_with_profile(profile).unwrap_err();
        assert!(
            error.contains(cause) && !error.contains("-secret"),
            "{error}"
        );
    }
    let error = run_command(
        fixture
            .create_command("")
            .env_remove("AWS_SECRET_ACCESS_KEY"),
    )
    .unwrap_err();
    assert!(error.contains("set both"), "{error}");
}

#[test]
fn container_credentials_are_requested_with_token() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/credentials", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        // The server has no session with this empty token, and accepts the keys alone.
        let body = r#"{"AccessKeyId": "test-key", "SecretAccessKey": "test-secret", "Token": "",
            "Expiration": "2999-01-01T00:00:00Z"}"#;
        write!(
            stream,
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        request.join("\n").to_lowercase()
    });
    let fixture = Fixture::new("container", CONFIG);
    let mut command = fixture.create_command_without_environment_keys("keyless");
    command.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", url);
    run_command(command.env("AWS_CONTAINER_AUTHORIZATION_TOKEN", "test-token")).unwrap();
    assert!(server.join().unwrap().contains("authorization: test-token"));
}

/// Every profile has a top-level endpoint on loopback, so no lookup can fall back to Amazon's.
#[test]
fn endpoint_comes_from_s3_section_of_profile() {
    let correct = get_endpoint();
    let wrong = proxy::start(|_| Fault::Status(400));
    let config = format!(
        "[profile by-services]\nendpoint_url = {wrong}\nservices = local\n\
         [services local]\ns3 =\n  endpoint_url = {correct}\nsts =\n  endpoint_url = {wrong}\n\
         [profile nested]\nendpoint_url = {correct}\ndynamodb =\n  endpoint_url = {wrong}\n"
    );
    let fixture = Fixture::new("endpoints", &config);
    for profile in ["by-services", "nested"] {
        run_command(
            fixture
                .create_command(profile)
                .env_remove("AWS_ENDPOINT_URL"),
        )
        .unwrap();
    }
}

#[test]
fn missing_ca_bundle_is_an_error() {
    let fixture = Fixture::new("certificates", CONFIG);
    let error = run_command(
        fixture
            .create_command("")
            .env("AWS_CA_BUNDLE", "missing.pem"),
    )
    .unwrap_err();
    assert!(
        error.contains("cannot read the CA bundle missing.pem"),
        "{error}"
    );
}
