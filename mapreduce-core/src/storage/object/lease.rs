//! The exclusive right to commit to a prefix: an object that its holder keeps rewriting.
//!
//! Every write of it is conditional, so there is one holder at a time. A lease that stops changing
//! belongs to a job that was killed.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::{Duration, Instant};

use object_store::path::Path as Key;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use tokio::time::sleep;

use super::runtime::run_until_interrupted;

const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
const EXPIRY_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Lease<'a> {
    store: &'a dyn ObjectStore,
    key: &'a Key,
    version: UpdateVersion,
    /// Whether it was taken over from a killed job.
    pub(super) was_expired: bool,
}

impl<'a> Lease<'a> {
    /// Waits until the current holder releases the lease, or until it expires.
    pub(super) async fn acquire(store: &'a dyn ObjectStore, key: &'a Key) -> io::Result<Self> {
        let mut last_e_tag = None;
        let mut last_change = Instant::now();
        let mut mode = PutMode::Create;
        loop {
            let was_expired = mode != PutMode::Create;
            match write_lease(store, key, mode).await {
                Ok(version) => {
                    return Ok(Self {
                        store,
                        key,
                        version,
                        was_expired,
                    });
                }
                Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => {}
                Err(error) => return Err(error.into()),
            }
            tracing::debug!(%key, "waiting for another job's lease");
            mode = loop {
                sleep(POLL_INTERVAL).await;
                let e_tag = match store.head(key).await {
                    Err(Error::NotFound { .. }) => break PutMode::Create,
                    object => object?.e_tag,
                };
                if e_tag != last_e_tag {
                    last_e_tag = e_tag;
                    last_change = Instant::now();
                } else if last_change.elapsed() > EXPIRY_TIMEOUT {
                    let version = None;
                    break PutMode::Update(UpdateVersion { e_tag, version });
                }
            };
        }
    }

    /// Runs `work` while renewing the lease, and drops it if the lease is lost.
    pub(super) async fn renew_during<T>(
        &mut self,
        work: impl Future<Output = io::Result<T>>,
    ) -> io::Result<T> {
        let renewing = async {
            loop {
                sleep(RENEWAL_INTERVAL).await;
                let mode = PutMode::Update(self.version.clone());
                match write_lease(self.store, self.key, mode).await {
                    Ok(version) => self.version = version,
                    Err(Error::Precondition { .. }) => {
                        return io::Error::other("another job took over the output");
                    }
                    Err(error) => return error.into(),
                }
            }
        };
        run_until_interrupted(renewing, work).await
    }

    pub(super) async fn release(self) {
        // A lease that remains only delays the next job.
        let result = self.store.delete(self.key).await;
        tracing::debug!(key = %self.key, ?result, "released lease");
    }
}

async fn write_lease(
    store: &dyn ObjectStore,
    key: &Key,
    mode: PutMode,
) -> Result<UpdateVersion, Error> {
    // The ETag is a hash of the contents, so they must differ on every write.
    let nonce = RandomState::new().hash_one(Instant::now()).to_string();
    let result = match store.put_opts(key, nonce.clone().into(), mode.into()).await {
        // `AWS_CONDITIONAL_PUT=disabled`, for servers without conditional writes.
        Err(Error::NotImplemented { .. }) => store.put(key, nonce.into()).await,
        result => result,
    };
    Ok(result?.into())
}
