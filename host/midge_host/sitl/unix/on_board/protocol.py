"""What the bench and the Unix port say to each other, in 64-bit words. Both sides import this.

A request is: verb, object, ns spent since the last request, three arguments, the count of data bytes, and a word for
each of those. Requests that need no answer are held back until one that does.
An answer is: the time in ns, a signal, the result, the counts of edges and of data bytes; then a pin's object and a
time for each edge; and then the data.
"""

REQUEST_WORDS = 7
ANSWER_WORDS = 5
NONE = -(1 << 40)  # stands for None

# Verbs that need no answer.
SET_PIN, INIT_PIN, DUTY_U16, DUTY_NS, PUT, START_WATCHDOG, FEED, STORE, SPI_WRITE, KBD_INTR, END = range(11)
RESTART_I2C = 11
# Verbs that are answered.
SYNC, EVALUATE, GET_PIN, READ_ADC, I2C_WRITE, I2C_READ, I2C_READ_MEMORY, SPI_EXCHANGE = range(12, 20)
UART_ANY, UART_READ, UART_WRITE, UART_DONE = range(20, 24)

# Signals: what the call must raise.
EIO, ETIMEDOUT, CTRL_C, FAULT, EXIT = range(1, 6)
