"""Enough of an ESP32-C3's serial loader for the real esptool to write to, on a pseudo-terminal."""

import hashlib
import os
import select
import struct
import threading
import zlib

from tools.device.unix_board import open_terminal

SYNC, READ_REGISTER, CHANGE_BAUD, BEGIN, DATA, MD5, SECURITY_INFO = 0x08, 0x0A, 0x0F, 0x10, 0x11, 0x13, 0x14
ERASE_ALL = 0xD0
SPI_RESULT, FOUR_MEGABYTE_FLASH = 0x6000_2058, 0x16_4020


class EspLoader:
    def __init__(self, chip_id=5, highest_baud=921_600):
        self.flash = bytearray(b"mine" * (1 << 20))
        self._chip_id, self._highest_baud = chip_id, highest_baud

    def __enter__(self):
        self._master, self.port = open_terminal()
        self._held_open = os.open(self.port, os.O_RDWR | os.O_NOCTTY)
        self._is_on = True
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_on = False
        self._thread.join()
        os.close(self._held_open)
        os.close(self._master)

    def _serve(self):
        heard = b""
        while self._is_on:
            if select.select([self._master], [], [], 0.01)[0]:
                *frames, heard = (heard + os.read(self._master, 1 << 16)).split(b"\xc0")
                for frame in filter(None, frames):
                    packet = frame.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
                    value, data = self._answer(packet[1], packet[8:])
                    reply = struct.pack("<BBHI", 1, packet[1], len(data), value) + data
                    reply = reply.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
                    os.write(self._master, (b"\xc0" + reply + b"\xc0") * (8 if packet[1] == SYNC else 1))

    def _answer(self, command, payload):
        words, value, data = struct.unpack_from("<4I", payload.ljust(16)), 0, b""
        if command == READ_REGISTER and words[0] == SPI_RESULT:
            value = FOUR_MEGABYTE_FLASH
        elif command == SECURITY_INFO:
            data = struct.pack("<12xII", self._chip_id, 0)
        elif command == CHANGE_BAUD and words[0] > self._highest_baud:
            self._is_garbling = True
        elif command == SYNC:
            self._is_garbling = False
        elif command == ERASE_ALL:
            self.flash[:] = b"\xff" * len(self.flash)
        elif command == BEGIN:
            self._address, self._inflater = words[3], zlib.decompressobj()
        elif command == DATA and not self._is_garbling:
            part = self._inflater.decompress(payload[16:])
            self.flash[self._address : self._address + len(part)] = part
            self._address += len(part)
        elif command == MD5:
            data = hashlib.md5(self.flash[words[0] : words[0] + words[1]]).digest()
        return value, data + b"\0\0"
