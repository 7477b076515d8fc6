//! Amazon S3 and compatible servers, configured as the `aws` command is.

mod credentials;

use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use aws_config::{BehaviorVersion, Region};
use aws_types::service_config::ServiceConfigKey;
use object_store::aws::{
    AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, AwsAuthorizer, resolve_bucket_region,
};
use object_store::client::{HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::list::PaginatedListStore;
use object_store::path::Path as Key;
use object_store::signer::{Method, Signer};
use object_store::{Certificate, ClientOptions, ObjectStore, RetryConfig};

use self::credentials::{configure_credentials, get_variable};
use super::bucket::Bucket;
use super::file_system::ObjectFileSystem;
use super::runtime::block_on;

pub(crate) static S3: ObjectFileSystem =
    ObjectFileSystem::new("s3", |name| block_on(connect(name)));

const DEFAULT_REGION: &str = "us-east-1";
/// A slow transfer may take any time; only one that stalls for this long is retried.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

struct S3Bucket {
    store: AmazonS3,
    region: String,
    client_options: ClientOptions,
}

#[async_trait::async_trait]
impl Bucket for S3Bucket {
    fn store(&self) -> &dyn ObjectStore {
        &self.store
    }

    fn as_paginated_store(&self) -> &dyn PaginatedListStore {
        &self.store
    }

    async fn delete_directory_marker(&self, key: &Key) -> io::Result<()> {
        // Presigning is the only way to get an object's URL from the client.
        let mut url = self
            .store
            .signed_url(Method::DELETE, key, READ_TIMEOUT)
            .await?;
        url.set_query(None);
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.method_mut() = Method::DELETE;
        *request.uri_mut() = format!("{url}/").parse().map_err(io::Error::other)?;
        let credential = self.store.credentials().get_credential().await?;
        AwsAuthorizer::new(&credential, "s3", &self.region).try_authorize(&mut request, None)?;
        let client = ReqwestConnector::default().connect(&self.client_options)?;
        let status = client
            .execute(request)
            .await
            .map_err(io::Error::other)?
            .status();
        let error = || io::Error::other(format!("DELETE {url}/ returned {status}"));
        status.is_success().then_some(()).ok_or_else(error)
    }
}

async fn connect(bucket_name: String) -> io::Result<Arc<dyn Bucket>> {
    let profile_name = get_variable("AWS_PROFILE").or_else(|| get_variable("AWS_DEFAULT_PROFILE"));
    let profile_name = profile_name.unwrap_or_else(|| "default".into());
    let selected = Some(profile_name.clone().into());
    let profiles =
        aws_config::profile::load(&<_>::default(), &<_>::default(), &<_>::default(), selected)
            .await;
    let profiles = profiles.map_err(io::Error::other)?;
    if profile_name != "default" && profiles.get_profile(&profile_name).is_none() {
        let message =
            format!("the AWS config and credentials files have no profile `{profile_name}`");
        return Err(io::Error::other(message));
    }
    let get_setting = |variables: &[&str], key: &str| {
        let from_environment = variables.iter().find_map(|name| get_variable(name));
        from_environment.or_else(|| profiles.get(key).map(String::from))
    };

    // Without an explicit region, aws-config would request one from the instance metadata service.
    let region = get_setting(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region");
    let config = aws_config::defaults(BehaviorVersion::latest())
        .profile_name(&profile_name)
        .region(Region::new(region.clone().unwrap_or(DEFAULT_REGION.into())))
        .load()
        .await;
    let key = ServiceConfigKey::builder()
        .service_id("S3")
        .env("AWS_ENDPOINT_URL");
    let key = key
        .profile("endpoint_url")
        .build()
        .map_err(io::Error::other)?;
    let endpoint = config
        .service_config()
        .and_then(|settings| settings.load_config(key));
    let endpoint = endpoint.or_else(|| get_variable("AWS_ENDPOINT"));

    let mut client_options = ClientOptions::new()
        .with_timeout_disabled()
        .with_read_timeout(READ_TIMEOUT);
    if let Some(path) = get_setting(&["AWS_CA_BUNDLE"], "ca_bundle") {
        let add_path =
            |cause| io::Error::other(format!("cannot read the CA bundle {path}: {cause}"));
        for certificate in Certificate::from_pem_bundle(&fs::read(&path).map_err(add_path)?)? {
            client_options = client_options.with_root_certificate(certificate);
        }
    }
    // The client has settings of its own, such as `AWS_CONDITIONAL_PUT` and `AWS_PROXY_URL`.
    let mut builder = AmazonS3Builder::new();
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let Some(value) = get_variable(&name).filter(|_| name.starts_with("AWS_")) else {
            continue;
        };
        match name.to_ascii_lowercase().parse() {
            Ok(AmazonS3ConfigKey::Endpoint | AmazonS3ConfigKey::S3Endpoint) | Err(_) => {}
            Ok(AmazonS3ConfigKey::Client(key)) => {
                client_options = client_options.with_config(key, value)
            }
            Ok(key) => builder = builder.with_config(key, value),
        }
    }
    if let Some(endpoint) = &endpoint {
        let Some((scheme @ ("http" | "https"), _)) = endpoint.split_once("://") else {
            let message = format!("the endpoint `{endpoint}` must start with https:// or http://");
            return Err(io::Error::other(message));
        };
        client_options = client_options.with_allow_http(scheme == "http");
        builder = builder.with_endpoint(endpoint);
    }
    let region = match region {
        Some(region) => region,
        None if endpoint.is_some() => DEFAULT_REGION.into(),
        None => resolve_bucket_region(&bucket_name, &client_options).await?,
    };

    let mut retry = RetryConfig::default();
    if let Some(text) = get_setting(&["AWS_MAX_ATTEMPTS"], "max_attempts") {
        let parse_error = |_| io::Error::other(format!("`{text}` is not a number of attempts"));
        retry.max_retries = text
            .parse::<usize>()
            .map_err(parse_error)?
            .saturating_sub(1);
    }
    tracing::debug!(
        bucket_name,
        region,
        endpoint,
        profile_name,
        retry.max_retries,
        "connecting to S3"
    );
    let store = configure_credentials(builder, &config, &profiles)
        .await?
        .with_client_options(client_options.clone())
        .with_region(&region)
        .with_retry(retry)
        .with_bucket_name(bucket_name)
        .build()?;
    Ok(Arc::new(S3Bucket {
        store,
        region,
        client_options,
    }))
}
