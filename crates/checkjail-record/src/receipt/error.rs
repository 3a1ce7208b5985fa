//! Why a key or a receipt was refused.

/// Why a key or a receipt was refused.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The text is not the kind of key that was asked for.
    #[error("not an Ed25519 key in PEM form: {0}")]
    Key(String),

    /// The bytes are no DSSE envelope, or the signed statement is not checkjail's.
    #[error("not a checkjail receipt: {0}")]
    NotAReceipt(String),

    /// No signature holds, and the envelope names a different key.
    #[error("the receipt names key {signer} as its signer, but was checked with key {expected}")]
    OtherKey {
        /// The id that the envelope claims. Nothing vouches for it.
        signer: String,
        /// The id of the key that the receipt was checked with.
        expected: String,
    },

    /// No signature holds, and the envelope names no other key.
    #[error("the receipt was altered after it was signed")]
    Altered,

    /// The receipt is authentic, but in a format that this build doesn't know.
    #[error("the receipt has the format {0}; verify it with the checkjail that wrote it")]
    UnknownVersion(String),
}
