/** The arguments of `lerobot-train` that make ACT small enough for a few steps on one CPU. */
export const SMALL_TRAINING = [
  ...Object.entries({
    device: "cpu",
    pretrained_backbone_weights: null,
    chunk_size: 5,
    n_action_steps: 5,
    dim_model: 64,
    n_heads: 2,
    dim_feedforward: 64,
    n_encoder_layers: 1,
    n_vae_encoder_layers: 1,
  }).map(([key, value]) => `--policy.${key}=${value}`),
  "--batch_size=2",
  "--num_workers=0",
];
