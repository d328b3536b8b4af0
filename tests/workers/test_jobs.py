from viewer.workers.jobs import JOBS


def test_every_job_in_the_table_exists():
    for name, job in JOBS.items():
        assert callable(job.load()), name
