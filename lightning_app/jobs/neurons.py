"""The half of `gp.neurons` that trains the probes."""

from gramprobe.api.neurons import NeuronSettings
from gramprobe.probing.neuron_analysis.analysis import Analysis, run_analysis
from gramprobe.results.result import Result, load_result
from lightning_app.stack_trainer import StackTrainer


def run(settings: NeuronSettings) -> Result:
    """Run the neuron analysis into its folder, and give what it stored."""
    analysis = Analysis(
        models={name: [source] for name, source in settings.models.items()},
        tasks=settings.tasks,
        trainer=StackTrainer(settings.config, settings.device, settings.encoding),
        mass=settings.mass,
        every_step=settings.all_checkpoints,
        device=settings.device,
    )
    run_analysis(analysis, settings.out)
    return load_result(settings.out)
