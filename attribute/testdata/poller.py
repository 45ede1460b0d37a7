"""Repeats calls with the official Python client. Each argument is a JSON object: kubeconfig, period, method, arguments."""
import json
import random
import sys
import threading
import time

from kubernetes import client, config


def poll(kubeconfig, period, method, arguments):
    call = getattr(client.CoreV1Api(config.new_client_from_config(kubeconfig)), method)
    while True:
        time.sleep(period * (0.5 + random.random()))
        call(**arguments, _preload_content=False).read()


for habit in sys.argv[1:]:
    threading.Thread(target=poll, kwargs=json.loads(habit)).start()
