//! Credentials from aws-config, for the `object_store` client.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_config::credential_process::CredentialProcessProvider;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::profile::ProfileSet;
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AwsCredential};
use tokio::sync::Mutex;

/// How long before their expiry temporary credentials are refreshed.
const REFRESH_MARGIN: Duration = Duration::from_secs(5 * 60);

/// The profile settings that may need an interactive session, which the `aws` command maintains.
const SESSION_SETTINGS: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];

/// Reads an environment variable. An empty one counts as unset.
pub(super) fn get_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Selects the provider, and loads credentials once so that a failure precedes any work.
pub(super) async fn configure_credentials(
    builder: AmazonS3Builder,
    config: &SdkConfig,
    profiles: &ProfileSet,
) -> io::Result<AmazonS3Builder> {
    let is_set = |name| get_variable(name).is_some();
    // Incomplete or failing credentials in the environment must not fall back to the profile's.
    let provider = if is_set("AWS_ACCESS_KEY_ID") || is_set("AWS_SECRET_ACCESS_KEY") {
        SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new())
    } else if is_set("AWS_WEB_IDENTITY_TOKEN_FILE") && is_set("AWS_ROLE_ARN") {
        let settings = ProviderConfig::without_region().with_region(config.region().cloned());
        SharedCredentialsProvider::new(
            WebIdentityTokenCredentialsProvider::builder()
                .configure(&settings)
                .build(),
        )
    } else if get_variable("AWS_SKIP_SIGNATURE")
        .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    {
        // Placeholders, so that the client does not search for credentials.
        return Ok(builder.with_access_key_id("").with_secret_access_key(""));
    } else if SESSION_SETTINGS
        .iter()
        .any(|key| profiles.get(key).is_some())
    {
        // aws-config accepts only profile names that need no shell quoting.
        let name = profiles.selected_profile();
        let command = format!("aws configure export-credentials --format process --profile {name}");
        SharedCredentialsProvider::new(CredentialProcessProvider::new(command))
    } else {
        (config.credentials_provider())
            .expect("`config` was loaded with the default provider chain")
    };
    let cache = CredentialCache {
        provider,
        cached: Mutex::default(),
    };
    cache.get_or_load().await?;
    Ok(builder.with_credentials(Arc::new(cache)))
}

#[derive(Debug)]
struct CredentialCache {
    provider: SharedCredentialsProvider,
    /// The latest credentials, and when to refresh them if they expire.
    cached: Mutex<Option<(Arc<AwsCredential>, Option<SystemTime>)>>,
}

impl CredentialCache {
    async fn get_or_load(&self) -> io::Result<Arc<AwsCredential>> {
        let mut cached = self.cached.lock().await;
        let now = SystemTime::now();
        if let Some((credential, refresh_time)) = &*cached
            && refresh_time.is_none_or(|time| now < time)
        {
            return Ok(credential.clone());
        }
        let loaded = (self.provider.provide_credentials().await).map_err(|error| match error {
            CredentialsError::CredentialsNotLoaded(_) => io::Error::other(
                "no AWS credentials were found: set both AWS_ACCESS_KEY_ID and \
                 AWS_SECRET_ACCESS_KEY, or name a profile in AWS_PROFILE",
            ),
            error => io::Error::other(error),
        })?;
        let refresh_time = loaded.expiry().map(|expiry| {
            let lifetime = expiry.duration_since(now).unwrap_or_default();
            expiry - REFRESH_MARGIN.min(lifetime / 2)
        });
        tracing::debug!(?refresh_time, "loaded AWS credentials");
        let credential = Arc::new(AwsCredential {
            key_id: loaded.access_key_id().into(),
            secret_key: loaded.secret_access_key().into(),
            token: loaded.session_token().map(String::from),
        });
        *cached = Some((credential.clone(), refresh_time));
        Ok(credential)
    }
}

#[async_trait::async_trait]
impl CredentialProvider for CredentialCache {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        (self.get_or_load().await).map_err(|error| object_store::Error::Generic {
            store: "S3",
            source: error.into(),
        })
    }
}
