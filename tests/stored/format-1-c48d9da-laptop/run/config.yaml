# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: null
  callbacks:
  - class_path: callbacks.TrainingLog
  - class_path: callbacks.Export
  - class_path: callbacks.Checkpoints
    init_args:
      minutes: 15.0
  fast_dev_run: false
  max_epochs: null
  min_epochs: null
  max_steps: 4
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_checkpointing: null
  enable_progress_bar: null
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  init_args:
    layers: 1
    hidden_size: 8
    heads: 1
    dropout: 0.0
    learning_rate: 0.01
    warmup: 0.033
    decay: 0.7
    betas:
    - 0.9
    - 0.98
    weight_decay: 0.03
    clip_norm: 1.0
    seed: null
    architecture: qwen3
    config: null
    pretrained: null
    compiled: false
    optimizer: muon
    endings: 3
    quick_dropout: false
  class_path: modules.MaskedLanguageModel
data:
  init_args:
    corpus:
    - corpus.txt
    treebank: null
    encoding: null
    rule: null
    rate: null
    analyser: pymorphy3
    seed: null
    twin: false
    tokenizer: null
    vocab_size: 100
    lowercase: true
    max_length: 48
    batch_size: 8
    mask_rate: 0.2
    held_out: 10
    workers: null
    loader_workers: 0
    agreement: null
    paradigms: null
    objective: causal
    sham: false
    layout: auto
    reading: 2
    interventions: null
    language: null
  class_path: datamodules.PretrainingData
name: good
out: run
wandb:
  mode: disabled
  project: gramprobe
  entity: null
  group: null
ckpt_path: null
weights_only: null
