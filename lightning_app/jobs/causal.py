"""The half of `gp.causal` that trains the probes and intervenes."""

from gramprobe.api.causal import CausalSettings
from gramprobe.probing.causal_analysis.analysis import Causal, run_causal
from gramprobe.results.result import Result, load_result
from lightning_app.stack_trainer import StackTrainer


def run(settings: CausalSettings) -> Result:
    """Run the causal analysis into its folder, and give what it stored."""
    own = ("config", "encoding", "out")
    shared = {name: value for name, value in vars(settings).items() if name not in own}
    trainer = StackTrainer(settings.config, settings.device, settings.encoding)
    run_causal(Causal(trainer=trainer, **shared), settings.out)
    return load_result(settings.out)
